import type { Transaction } from "./database.ts";
import { deleteJobs, fetchJobs, rankOf, tierOf, upsertJob } from "./jobs.ts";
import type { Run } from "./rows.ts";

export const MAX_CLAIM_BYTES: number = 512 * 1024;

export interface Deferral {
  run: Run;
  until: Date;
  reason: string;
}

/**
 * Gives a host up to `slots` runs, by priority and then age, and delivers their wakes. It may give fewer than
 * could be claimed when an agent reaches its cap on the way; hosts are then told to claim again.
 * `caps` lists the tiers that this host may take, each with its agent's cap. `screen` names those that must wait after all.
 */
export async function claimRuns(
  tx: Transaction,
  host: string,
  slots: number,
  caps: Record<string, number>,
  screen: (jobs: string[]) => Promise<Deferral[]>,
): Promise<Run[]> {
  if (Object.keys(caps).length === 0) return [];
  // pg-boss cannot count the jobs that another open transaction has taken.
  tx.lock("claims");
  const jobs = await fetchJobs(tx, slots, caps);
  if (jobs.length === 0) return [];
  for (const deferral of await screen(jobs)) await putBack(tx, deferral);
  // A claim carries the wakes of one thread: that of the oldest.
  const claiming = tx.sql<Run>`
    with owed as (
      select wakes.id, wakes.run, wakes.thread, first_value(wakes.thread) over by_age as oldest_thread,
        row_number() over by_age as place, sum(coalesce(octet_length(comments.body), 0)) over by_age as bytes
      from runs join wakes on wakes.run = runs.id and wakes.state = 'owed'
        left join comments on comments.id = wakes.comment
      where runs.job = any(${jobs}::uuid[])
      window by_age as (partition by wakes.run order by wakes.created_at, wakes.id)
    ), delivered as (
      update wakes set state = 'delivered'
      where id = any(array(select id from owed where thread = oldest_thread and (place = 1 or bytes <= ${MAX_CLAIM_BYTES})))
    )
    update runs set state = 'dispatched', host = ${host}, started_at = now(), start_after = null, defer_reason = null,
      over_budget = false,
      thread = coalesce((select thread from owed where run = runs.id and place = 1), thread),
      review_at = greatest(now(), created_at + interval '3 seconds')
    where job = any(${jobs}::uuid[])
    returning *`;
  const [runs, atCap] = await Promise.all([claiming, jobs.length < slots ? agentsAtCap(tx, caps) : []]);
  if (atCap.some((agent: string) => runs.some((run) => run.agent === agent))) tx.signal("work", "");
  for (const run of runs) tx.signal("thread", run.thread);
  return runs.sort((one, other) => rankOf(other.priority) - rankOf(one.priority) || one.position - other.position);
}

async function agentsAtCap(tx: Transaction, caps: Record<string, number>): Promise<string[]> {
  const busy = await tx.sql<{ agent: string; count: number }>`
    select agent, count(*) from runs where state in ('dispatched', 'waiting_local_directory', 'running') group by agent`;
  return busy.filter(({ agent, count }) => count >= (caps[tierOf(agent)] ?? 0)).map(({ agent }) => agent);
}

/** A fetched job cannot wait again, so the run gets a new one. */
async function putBack(tx: Transaction, { run, until, reason }: Deferral): Promise<void> {
  const { queue_key: queueKey, agent, priority } = run;
  const [pair] = await tx.sql<{
    host: string;
  }>`select host from pairs where queue_key = ${queueKey} and agent = ${agent}`;
  await deleteJobs(tx, [run.job]);
  const tier = tierOf(agent, { id: pair?.host, name: run.required_host });
  const job = await upsertJob(tx, { queueKey, agent, priority, tier, startAfter: until });
  await tx.sql`update runs set job = ${job}, state = 'deferred', start_after = ${until}, defer_reason = ${reason} where id = ${run.id}`;
  tx.signal("work", "");
  tx.signal("thread", run.thread);
}
