import { enqueue, type Placement } from "../../queue/enqueue.ts";
import type { Run, StoredWake } from "../../queue/rows.ts";
import { type Settled, settleRun } from "../../queue/settle.ts";
import type { Tx } from "../bot.ts";
import { lapseApprovals } from "../control/approvals.ts";
import { checkBarriersHeldBy } from "../issues/barriers.ts";
import { lockThread, type Thread } from "../mirror/threads.ts";
import { placementFor } from "../routing/wake.ts";
import { followUpRequests } from "../timers/follow-ups.ts";

export interface Ended extends Settled {
  thread: Thread;
}

/** What every way of ending a run starts with. Gives nothing if the run had already ended. */
export async function endRun(
  tx: Tx,
  run: Run,
  state: "completed" | "failed" | "cancelled",
  error?: string,
): Promise<Ended | undefined> {
  const settled = await settleRun(tx, run, state, error && tx.bot.redactor.redact(error));
  if (!settled) return undefined;
  if (settled.run.host && state !== "completed") tx.signal("cancel", run.id);
  if (settled.run.waiting) await lapseApprovals(tx, settled.run);
  const { agent, thread } = settled.run;
  tx.afterCommit(() => tx.bot.metrics.ended(settled.run));
  tx.afterCommit(() => tx.bot.log.info({ run: run.id, thread, agent, error }, `run ${state}`));
  // The run's own reply comes before the news of its sub-issues.
  tx.beforeCommit(() => checkBarriersHeldBy(tx, settled.run));
  await followUpRequests(tx, [...settled.delivered, ...settled.undelivered]);
  return { ...settled, thread: await lockThread(tx, thread) };
}

/** Gives wakes of an ended run to its pair's next one. This does not count against their requests. */
export async function passOn(
  tx: Tx,
  { run, thread }: Ended,
  [first, ...rest]: StoredWake[],
  placement: Partial<Placement> = {},
): Promise<void> {
  if (first) await enqueue(tx, [first, ...rest], { ...placementFor(tx, thread), priority: run.priority, ...placement });
}
