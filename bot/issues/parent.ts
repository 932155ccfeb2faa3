import { isClosed, type WakeCause } from "../../core/words.ts";
import type { Tx } from "../bot.ts";
import { lockThreadIfAny, type Thread } from "../mirror/threads.ts";
import { agentFor, code, resolveName } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { dispatch } from "../routing/dispatch.ts";
import { continueRequest, loadRequest } from "../routing/requests.ts";
import type { Ended } from "../runs/end.ts";
import { splitsOver } from "../squads/splits.ts";
import type { Actor } from "./assignment.ts";

/**
 * Posts news `about` some sub-issues on their locked parent. It wakes a delegate who waits for them, or else the
 * parent's assignee, or else their creator. Gives false, having done nothing, where the parent is closed or has no such agent.
 */
export async function wakeParent(
  tx: Tx,
  parent: Thread,
  { text, cause, about }: { text: string; cause: WakeCause; about: Thread[] },
  actor?: Actor,
): Promise<boolean> {
  if (isClosed(parent.state)) return false;
  const { splits, all } = await splitsOver(tx, parent, about);
  const owner = all ? undefined : await ownerOf(tx, parent);
  const earlier = owner?.request ?? splits[0]?.request;
  if (!earlier) return false;
  const request = actor?.request ?? (await continueRequest(tx.sql, earlier));
  const comment = await notice(tx, parent, text);
  const targets = [
    ...splits.map(({ agent, squad, delegators }) => ({ name: squad ?? agent, delegators })),
    ...(owner ? [{ name: owner.name, delegators: [] }] : []),
  ].map(({ name, delegators }) => ({ ...agentFor(tx.config, name, request.stand_ins), cause, delegators }));
  const trigger = { author: "Crewline", comment: comment.id, request, byRun: actor?.byRun };
  await dispatch(tx, parent, { reason: "Its sub-issues have news.", targets, blocked: [] }, trigger);
  return true;
}

async function ownerOf(tx: Tx, parent: Thread): Promise<{ name: string; request: string } | undefined> {
  const assignee = resolveName(tx.config, parent.assignee ?? "");
  if (assignee) return parent.request ? { name: assignee, request: parent.request } : undefined;
  const [creator] = await tx.sql<{ name: string; request: string }>`
    select coalesce(runs.squad, runs.agent) as name, threads.request from threads join runs on runs.id = created_by_run
    where parent = ${parent.ref} order by threads.created_at desc limit 1`;
  const name = creator && resolveName(tx.config, creator.name);
  return name ? { name, request: creator.request } : undefined;
}

/** A sub-issue whose assignee has failed for good would otherwise hold its barrier in silence. */
export async function reportFailureToParent(tx: Tx, { run, thread, delivered }: Ended, failure: string): Promise<void> {
  const newest = delivered.at(-1);
  if (!thread.parent || !newest || isClosed(thread.state) || newest.delegators.length > 0) return;
  const parent = await lockThreadIfAny(tx, thread.parent);
  if (!parent) return;
  const actor = { author: run.agent, request: await loadRequest(tx.sql, newest.request), byRun: run.id };
  // What went wrong in a private thread stays there.
  const text = `Work on ${describeIssue(thread)} has stopped. ${parent.public && !thread.public ? "" : failure}`;
  await wakeParent(tx, parent, { text: text.trim(), cause: "failure", about: [thread] }, actor);
}

/** An issue's ref and title, as text that mentions nobody. */
export function describeIssue({ ref, title, trusted }: Thread): string {
  return trusted ? `${code(ref)} (${code(title)})` : code(ref);
}
