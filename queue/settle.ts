import type { Transaction } from "./database.ts";
import { lockQueueKey } from "./enqueue.ts";
import { deleteJobs, tierOf, updateJob } from "./jobs.ts";
import type { Run, StoredWake } from "./rows.ts";

export interface Settled {
  run: Run;
  /** Oldest first. The caller decides what becomes of those that the run did not get. */
  delivered: StoredWake[];
  undelivered: StoredWake[];
}

/** Ends a run and frees its pair. Gives nothing if it had already ended, since a final state never changes. */
export async function settleRun(
  tx: Transaction,
  { id, job, queue_key }: Run,
  state: "completed" | "failed" | "cancelled",
  error?: string,
): Promise<Settled | undefined> {
  await lockQueueKey(tx, queue_key);
  await deleteJobs(tx, [job]);
  const [row] = await tx.sql<Run & { follow_up: string | null }>`
    update runs set state = ${state}, error = ${error}, ended_at = now() where id = ${id} and ended_at is null
    returning *, (
      select job from runs next
      where next.queue_key = runs.queue_key and next.agent = runs.agent and next.id <> runs.id
        and next.state in ('deferred', 'queued') and next.required_host is null
    ) as follow_up`;
  if (!row) return undefined;
  const { follow_up, ...run } = row;
  // A claim that put it back meanwhile gave it another job.
  if (run.job !== job) await deleteJobs(tx, [run.job]);
  // A follow-up that was queued before this run was claimed does not know yet where the workdir is.
  if (follow_up && run.host) {
    await updateJob(tx, follow_up, { group: { id: run.agent, tier: tierOf(run.agent, { id: run.host }) } });
  }
  const wakes = await tx.sql<StoredWake>`
    with ended as (
      update wakes set state = case state when 'delivered' then 'done' else 'dropped' end
      where run = ${id} and state in ('owed', 'delivered') returning *
    )
    select * from ended order by created_at, id`;
  tx.signal("work", run.agent);
  tx.signal("thread", run.thread);
  tx.signal("run", run.id);
  return {
    run,
    delivered: wakes.filter((wake) => wake.state === "done"),
    undelivered: wakes.filter((wake) => wake.state === "dropped"),
  };
}
