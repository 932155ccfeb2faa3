import { isFinalError } from "../../connectors/platform-error.ts";
import type { Wake } from "../../queue/rows.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { lockThread } from "../mirror/threads.ts";
import { notice } from "../outbox/say.ts";
import { recordDecision } from "../routing/dispatch.ts";
import { loadRequest } from "../routing/requests.ts";
import { wakeAgent } from "../routing/wake.ts";
import { lastRunOf } from "../runs/of-request.ts";
import type { QuickCreate } from "./ask.ts";
import { fileAsTyped } from "./file.ts";

/** Works through an agent's quick creates, one at a time, so that each sees the issues of those before it. */
export async function advanceQuickCreates(bot: Bot, agent: string): Promise<void> {
  for (;;) {
    const unfiled = await inTransaction(bot, (tx) => advance(tx, agent));
    if (!unfiled) return;
    try {
      await fileAsTyped(bot, unfiled);
    } catch (error) {
      if (!isFinalError(error)) throw error;
      await inTransaction(bot, (tx) => fail(tx, unfiled, `No issue was created. ${error.message}`));
    }
  }
}

/** Stops at one whose run is unfinished. Gives one whose run has ended without an issue. */
async function advance(tx: Tx, agent: string): Promise<QuickCreate | undefined> {
  tx.lock(`quick create ${agent}`);
  const line = await tx.sql<QuickCreate>`
    select * from quick_creates where agent = ${agent} and state in ('waiting', 'running')
    order by state = 'waiting', created_at`;
  for (const asked of line) {
    if (asked.state === "waiting") {
      if (await start(tx, asked)) return undefined;
      continue;
    }
    const last = await lastRunOf(tx.sql, asked.request);
    if (!last?.ended_at) return undefined;
    if (!asked.issue && last.state !== "cancelled") return asked;
    await setState(tx, asked, asked.issue ? "done" : "cancelled");
  }
  return undefined;
}

/** Gives whether its agent was woken. */
async function start(tx: Tx, asked: QuickCreate): Promise<boolean> {
  const thread = await lockThread(tx, asked.thread);
  const begun = await tx.sql`
    update quick_creates set state = 'running' where request = ${asked.request} and state = 'waiting' returning request`;
  if (begun.length === 0) return false;
  const request = await loadRequest(tx.sql, asked.request);
  const wake: Wake = {
    thread: thread.ref,
    agent: asked.agent,
    squad: null,
    cause: "quick_create",
    comment: asked.comment,
    request: request.id,
    delegators: [],
    by_run: null,
  };
  const outcome = await wakeAgent(
    tx,
    thread,
    request,
    asked.about ? [{ ...wake, comment: asked.about }, wake] : [wake],
  );
  recordDecision(tx, thread, { author: "Crewline", request }, "A new issue's turn has come.", [outcome]);
  if (outcome.outcome === "blocked") await fail(tx, asked, outcome.reason);
  return outcome.outcome !== "blocked";
}

async function fail(tx: Tx, asked: QuickCreate, text: string): Promise<void> {
  const said = { replyTo: asked.comment, key: `no issue for ${asked.request}` };
  await notice(tx, await lockThread(tx, asked.thread), text, said);
  await setState(tx, asked, "failed");
}

async function setState(tx: Tx, { request, thread }: QuickCreate, state: QuickCreate["state"]): Promise<void> {
  await tx.sql`update quick_creates set state = ${state} where request = ${request}`;
  tx.signal("thread", thread);
}
