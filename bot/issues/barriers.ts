import type { ThreadRef } from "../../core/refs.ts";
import { isClosed } from "../../core/words.ts";
import type { Run } from "../../queue/rows.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { sight } from "../mirror/backfill.ts";
import { mirrorSnapshot } from "../mirror/snapshots.ts";
import { childrenOf, findThread, lockThreadIfAny, type Thread } from "../mirror/threads.ts";
import { notice } from "../outbox/say.ts";
import { loadRequest } from "../routing/requests.ts";
import { deliveredWakes } from "../runs/find.ts";
import type { Actor } from "./assignment.ts";
import { describeIssue, wakeParent } from "./parent.ts";

type Child = Pick<Thread, "stage" | "state">;

/** The children that lie behind a closed barrier. Once any child has a stage, those without one do not count. */
export function behindBarrier<Issue extends Child>(children: Issue[]): Issue[] {
  const staged = children.filter(({ stage }) => stage !== null);
  const counted = staged.length > 0 ? staged : children;
  const firstOpen = Math.min(...counted.filter(({ state }) => !isClosed(state)).map(({ stage }) => stage ?? 0));
  return counted.filter(({ stage }) => (stage ?? 0) < firstOpen);
}

/** Tells a parent of a barrier that has closed since it was last told. */
export async function checkBarrier(tx: Tx, parentRef: ThreadRef, actor?: Actor): Promise<void> {
  const parent = await lockThreadIfAny(tx, parentRef);
  if (!parent) return;
  const children = await childrenOf(tx.sql, parentRef);
  const closed = behindBarrier(children);
  const news = closed.filter(({ reported }) => !reported);
  if (news.length === 0) return;
  // A run that is still creating sub-issues may be about to add to this stage. Its end checks again.
  const creating = await tx.sql`
    select from runs where id = any(${children.map((child) => child.created_by_run)}::uuid[]) and ended_at is null`;
  if (creating.length > 0) return;
  await tx.sql`update threads set reported = true where ref = any(${news.map(({ ref }) => ref)}::text[])`;
  const text = barrierNotice(parent, children, closed);
  const woken = await wakeParent(tx, parent, { text, cause: "barrier", about: news }, actor);
  if (!woken && parent.involved && !isClosed(parent.state)) await notice(tx, parent, text);
}

export async function checkBarriersHeldBy(tx: Tx, run: Run): Promise<void> {
  if (run.state === "cancelled") return;
  const parents = await tx.sql<{ parent: string }>`
    select distinct parent from threads where created_by_run = ${run.id} and parent is not null`;
  const newest = parents.length > 0 ? (await deliveredWakes(tx.sql, run.id)).at(-1) : undefined;
  if (!newest) return;
  const actor = { author: run.agent, request: await loadRequest(tx.sql, newest.request), byRun: run.id };
  for (const { parent } of parents) await checkBarrier(tx, parent, actor);
}

/** Mirrors the sub-issues that people have added to a parent on the tracker, before one that is closing is judged. */
export async function refreshSiblings(bot: Bot, parent: ThreadRef, closing: ThreadRef): Promise<void> {
  if (!bot.connectors.find(parent)?.tracker || !(await findThread(bot.db.sql, parent))?.involved) return;
  const listed = (await bot.connectors.ready(parent).tracker?.children(parent)) ?? [];
  const siblings = await Promise.all(
    listed.filter(({ ref }) => ref !== closing).map((child) => sight(bot, { ...child, parent })),
  );
  for (const sighting of siblings) {
    await inTransaction(bot, async (tx) => {
      const stored = await lockThreadIfAny(tx, sighting.snapshot.ref);
      // A mirrored one changes state through its own event.
      if (!stored) await mirrorSnapshot(tx, stored, sighting);
      else if (stored.parent !== parent) await tx.sql`update threads set parent = ${parent} where ref = ${stored.ref}`;
    });
  }
}

function barrierNotice(parent: Thread, children: Thread[], closed: Thread[]): string {
  const describe = (child: Thread): string => (parent.public && !child.public ? child.ref : describeIssue(child));
  const stages = [...new Set(children.flatMap(({ stage }) => stage ?? []))];
  if (stages.length === 0) return `All sub-issues are closed: ${tally(closed)}.\n\n${list(closed, describe)}`;
  const inStage = (stage: number): Thread[] => children.filter((child) => child.stage === stage);
  const reached = Math.max(...closed.map(({ stage }) => stage ?? 0));
  const next = stages.find((stage) => stage > reached);
  return [
    `Stage ${reached} is closed.`,
    stages.map((stage) => `- Stage ${stage}: ${tally(inStage(stage))}`).join("\n"),
    next === undefined ? "It was the last stage." : `Next is stage ${next}:\n\n${list(inStage(next), describe)}`,
  ].join("\n\n");
}

function list(children: Thread[], describe: (child: Thread) => string): string {
  return children.map((child) => `- ${describe(child)}: ${child.state}`).join("\n");
}

function tally(children: Child[]): string {
  const labels = children.map(({ state }) => (isClosed(state) ? state : "open"));
  return [...new Set(labels)].map((label) => `${labels.filter((other) => other === label).length} ${label}`).join(", ");
}
