import type { ThreadRef } from "../../core/refs.ts";
import type { Run, StoredWake } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import type { Thread } from "../mirror/threads.ts";
import { releaseReports } from "../squads/reports.ts";
import { dropRuns, withdrawWakes } from "./cancel.ts";

/**
 * Stops a thread's work, or one agent's there, with all that it has set off: hand-offs, sub-issues, pull requests,
 * held wakes and wakeups.
 */
export async function stopWork(tx: Tx, thread: Thread, agent: string | undefined, reason: string): Promise<Run[]> {
  const stopped: Run[] = [];
  // A run in another thread can hand its work on before that thread's lock is ours, so look until nothing is left.
  for (;;) {
    const threads = await threadsUnder(tx, thread, agent === undefined);
    const runs = await dropRuns(tx, await unsetStarted(tx, threads, agent), reason, threads);
    // What is still owed here has merged into the run of a linked thread.
    const merged = await tx.sql<StoredWake>`
      select wakes.* from wakes join runs on runs.id = wakes.run
      where wakes.thread = ${thread.ref} and wakes.agent = coalesce(${agent}, wakes.agent) and wakes.state = 'owed'
        and runs.thread <> all(${threads}::text[])`;
    const shared = await tx.sql<Run>`select * from runs where id = any(${merged.map(({ run }) => run)}::uuid[])`;
    await withdrawWakes(tx, merged, reason);
    stopped.push(...runs, ...shared);
    if (runs.length === 0) break;
  }
  // An agent that waited for its sub-issues had no run here, but held up the other members' reports.
  if (agent) await releaseReports(tx, thread);
  return stopped;
}

async function threadsUnder(tx: Tx, { ref }: Thread, withSubIssues: boolean): Promise<ThreadRef[]> {
  const tree = await tx.sql<{ ref: ThreadRef }>`
    with recursive tree as (
      select ${ref}::text as ref
      union select below.ref from tree, lateral (
        select ref from threads where queue_key = tree.ref
        union all select ref from threads where parent = tree.ref and ${withSubIssues}) below
    )
    select ref from tree`;
  return tree.map((row) => row.ref);
}

/** Cancels what waits outside the queue, and gives the runs that are still to be stopped. */
function unsetStarted(tx: Tx, threads: ThreadRef[], agent: string | undefined): Promise<Run[]> {
  return tx.sql<Run>`
    with recursive started as (
      select id from runs where thread = any(${threads}::text[]) and agent = coalesce(${agent}, agent)
      union select by_run from wakes
        where thread = any(${threads}::text[]) and agent = coalesce(${agent}, agent) and state = 'asked'
      union select wakes.run from started join wakes on wakes.by_run = started.id
        where wakes.run is not null and wakes.cause not in ('report', 'failure', 'barrier')
    ), unset as (
      update wakeups set state = 'cancelled' where state = 'waiting' and (
        (thread = any(${threads}::text[]) and agent = coalesce(${agent}, agent)) or by_run in (select id from started))
    ), unasked as (
      update quick_creates set state = 'cancelled'
      where state = 'waiting' and thread = any(${threads}::text[]) and agent = coalesce(${agent}, agent)
    ), dropped as (
      update wakes set state = 'dropped'
      where state in ('held', 'joined', 'split') and (
        (thread = any(${threads}::text[]) and agent = coalesce(${agent}, agent))
        or ((state <> 'joined' or ${agent === undefined}) and by_run in (select id from started)))
    )
    select * from runs where id in (select id from started) and (ended_at is null or waiting is not null) order by position`;
}
