import { randomUUID } from "node:crypto";
import type { ThreadRef } from "../core/refs.ts";
import type { Priority } from "../core/words.ts";
import type { Database, Transaction } from "./database.ts";
import { rankOf, tierOf, updateJob, upsertJob } from "./jobs.ts";
import type { Run, StoredWake, Wake } from "./rows.ts";
import { json, only } from "./sql.ts";

export interface Placement {
  queueKey: string;
  priority: Priority;
  /** The name of the only host that may take it. */
  requiredHost?: string | null;
  /** What its usage is charged to. */
  project: string;
  attempt?: number;
  fresh?: boolean;
  defer?: { until: Date; reason: string };
}

/** Every change to the runs, comments and posts of a thread happens under this lock. */
export function lockQueueKey(tx: Transaction, ...queueKeys: string[]): void {
  tx.lock(...queueKeys.map((queueKey) => `key ${queueKey}`));
}

/** Merges one agent's wakes into its pair's pending run, or else makes one. */
export async function enqueue(
  tx: Transaction,
  wakes: [Wake, ...Wake[]],
  placement: Placement,
): Promise<{ run: Run; merged: boolean }> {
  const { queueKey, requiredHost, defer } = placement;
  const [{ agent, thread }] = wakes;
  lockQueueKey(tx, queueKey);
  const known = only(
    await tx.sql<{ job: string | null; priority: Priority | null; host: string | null }>`
      select pending.job, pending.priority, (select host from pairs where queue_key = ${queueKey} and agent = ${agent})
      from (values (1)) one left join runs pending
        on queue_key = ${queueKey} and agent = ${agent} and state in ('deferred', 'queued')`,
  );
  const outranked = known.priority && rankOf(known.priority) > rankOf(placement.priority) ? known.priority : undefined;
  const tier = tierOf(agent, { id: known.host, name: requiredHost });
  let priority = outranked ?? placement.priority;
  const job = await upsertJob(tx, { queueKey, agent, priority, tier, startAfter: defer?.until });
  if (outranked && job !== known.job) {
    // The pending run was claimed meanwhile, so there is no priority to inherit.
    priority = placement.priority;
    await updateJob(tx, job, { priority });
  }

  const id = randomUUID();
  const run = only(
    await tx.sql<Run>`
      insert into runs (id, job, thread, queue_key, agent, squad, state, priority, attempt, fresh, required_host,
        start_after, defer_reason, project)
      values (${id}, ${job}, ${thread}, ${queueKey}, ${agent}, ${wakes.find((wake) => wake.squad)?.squad},
        ${defer ? "deferred" : "queued"}, ${priority}, ${placement.attempt ?? 1}, ${placement.fresh ?? false},
        ${requiredHost}, ${defer?.until}, ${defer?.reason}, ${placement.project})
      on conflict (queue_key, agent) where state in ('deferred', 'queued') do update set
        squad = coalesce(runs.squad, excluded.squad),
        state = case excluded.state when 'deferred' then 'deferred' else runs.state end,
        priority = excluded.priority,
        attempt = greatest(runs.attempt, excluded.attempt),
        fresh = runs.fresh or excluded.fresh,
        required_host = excluded.required_host,
        start_after = coalesce(excluded.start_after, runs.start_after),
        defer_reason = coalesce(excluded.defer_reason, runs.defer_reason)
      returning *`,
  );
  insertWakes(tx, wakes, { state: "owed", run: run.id });
  tx.signal("work", agent);
  tx.signal("thread", thread);
  return { run, merged: run.id !== id };
}

export function insertWakes(
  tx: Transaction,
  wakes: Wake[],
  { state, run, joins }: { state: StoredWake["state"]; run?: string; joins?: number },
): void {
  tx.write`
    insert into wakes (thread, agent, squad, cause, comment, request, delegators, by_run, created_at, state, run, joins)
    select thread, agent, squad, cause, comment, request, delegators, by_run, coalesce(created_at, clock_timestamp()),
      ${state}, ${run}, ${joins}
    from jsonb_populate_recordset(null::wakes, ${json(wakes)})`;
}

/** Moves a thread's pending runs to its new priority, up or down. */
export async function reprioritize(tx: Transaction, thread: ThreadRef, priority: Priority): Promise<void> {
  const pending = await tx.sql<Run>`select * from runs where thread = ${thread} and state in ('deferred', 'queued')`;
  for (const run of pending) {
    if (!(await updateJob(tx, run.job, { priority }))) continue;
    await tx.sql`update runs set priority = ${priority} where id = ${run.id}`;
    tx.signal("work", run.agent);
  }
}

/** Lets deferred runs whose time has come be claimed, and those whose provider's quota has reset. */
export async function releaseDeferred({ sql, signals }: Database): Promise<void> {
  const due = await sql<{ agent: string }>`
    with released as (
      update runs set state = 'queued', defer_reason = null, start_after = null, over_budget = false
      where id = any(array(select id from runs where state = 'deferred' and start_after <= now() for update skip locked))
      returning agent
    ), reset as (
      delete from quota_holds where until <= now() returning '' as agent
    )
    select agent from released union select agent from reset`;
  signals.send(due.map(({ agent }) => ["work", agent]));
}
