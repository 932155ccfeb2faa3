import prettyMilliseconds from "pretty-ms";
import { isClosed } from "../../core/words.ts";
import type { Run, StoredWake } from "../../queue/rows.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { pingOn } from "../inbox/items.ts";
import { reportFailureToParent } from "../issues/parent.ts";
import { lockThread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { loadRequest } from "../routing/requests.ts";
import { findRun } from "../runs/find.ts";
import { reportToLeaders } from "../squads/reports.ts";
import { closeQuestion } from "./questions.ts";

export function expireQuestion(bot: Bot, id: string): Promise<void> {
  return inTransaction(bot, async (tx) => {
    const run = await findRun(tx.sql, id);
    const limit = prettyMilliseconds(tx.config.limits.question);
    if (run) await dropQuestion(tx, run, `Nobody answered it in ${limit}.`, { ping: true });
  });
}

/** Gives up on the answer to a run's question, if it waits for one, and wakes the leader or parent that it held up. */
export async function dropQuestion(tx: Tx, run: Run, reason: string, { ping = false } = {}): Promise<void> {
  await lockThread(tx, run.thread);
  const wakes = await tx.sql<StoredWake>`select * from wakes where by_run = ${run.id} and state = 'asked' order by id`;
  const [first] = wakes;
  // A report may have carried the question to another thread.
  const thread = first && (await lockThread(tx, first.thread));
  if (!first || !thread || !(await closeQuestion(tx, run.id, "Its question was dropped"))) return;
  if (isClosed(thread.state)) return;
  const text = `The question from ${code(run.agent)} is dropped. ${reason}`;
  const { originator } = await loadRequest(tx.sql, first.request);
  const told = await notice(tx, thread, text + (ping ? pingOn(tx, thread.ref, originator.id) : ""), { run: run.id });
  await reportToLeaders(tx, thread, { run, wakes, failed: true }, async () => told.id);
  await reportFailureToParent(tx, { run, thread, delivered: wakes, undelivered: [] }, text);
}
