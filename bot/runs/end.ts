import { enqueue, type Placement } from "../../queue/enqueue.ts";
import type { Run, StoredWake } from "../../queue/rows.ts";
import { type Settled, settleRuns } from "../../queue/settle.ts";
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
  return (await endRuns(tx, [run], state, error))[0];
}

export async function endRuns(
  tx: Tx,
  runs: Run[],
  state: "completed" | "failed" | "cancelled",
  error?: string,
): Promise<Ended[]> {
  const settled = await settleRuns(tx, runs, state, error && tx.bot.redactor.redact(error));
  await followUpRequests(
    tx,
    settled.flatMap(({ delivered, undelivered }) => [...delivered, ...undelivered]),
  );
  const ended: Ended[] = [];
  for (const one of settled) {
    const { run } = one;
    if (run.host && state !== "completed") tx.signal("cancel", run.id);
    if (run.waiting) await lapseApprovals(tx, run);
    tx.afterCommit(() => tx.bot.metrics.ended(run));
    tx.afterCommit(() => tx.bot.log.info({ run: run.id, thread: run.thread, agent: run.agent, error }, `run ${state}`));
    // The run's own reply comes before the news of its sub-issues.
    tx.beforeCommit(() => checkBarriersHeldBy(tx, run));
    ended.push({ ...one, thread: await lockThread(tx, run.thread) });
  }
  return ended;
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
