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

/** Ends runs and frees their pairs. Those that had already ended are left out, since a final state never changes. */
export async function settleRuns(
  tx: Transaction,
  runs: Run[],
  state: "completed" | "failed" | "cancelled",
  error?: string,
): Promise<Settled[]> {
  const jobs = runs.map(({ job }) => job);
  lockQueueKey(tx, ...runs.map((run) => run.queue_key));
  await deleteJobs(tx, jobs);
  const rows = await tx.sql<Run & { follow_up: string | null }>`
    update runs set state = ${state}, error = ${error}, ended_at = now()
    where id = any(${runs.map(({ id }) => id)}::uuid[]) and ended_at is null
    returning *, (
      select job from runs next
      where next.queue_key = runs.queue_key and next.agent = runs.agent and next.id <> runs.id
        and next.state in ('deferred', 'queued') and next.required_host is null
    ) as follow_up`;
  const wakes = await tx.sql<StoredWake>`
    with ended as (
      update wakes set state = case state when 'delivered' then 'done' else 'dropped' end
      where run = any(${rows.map(({ id }) => id)}::uuid[]) and state in ('owed', 'delivered') returning *
    )
    select * from ended order by created_at, id`;

  const settled: Settled[] = [];
  for (const { follow_up, ...run } of rows) {
    // A claim that put it back meanwhile gave it another job.
    if (!jobs.includes(run.job)) await deleteJobs(tx, [run.job]);
    // A follow-up that was queued before this run was claimed does not know yet where the workdir is.
    if (follow_up && run.host) {
      await updateJob(tx, follow_up, { group: { id: run.agent, tier: tierOf(run.agent, { id: run.host }) } });
    }
    tx.signal("work", run.agent);
    tx.signal("thread", run.thread);
    tx.signal("run", run.id);
    const inState = (wanted: string): StoredWake[] =>
      wakes.filter((wake) => wake.run === run.id && wake.state === wanted);
    settled.push({ run, delivered: inState("done"), undelivered: inState("dropped") });
  }
  return settled;
}
