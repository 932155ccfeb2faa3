import type { ThreadRef } from "../../core/refs.ts";
import type { Run } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import { closeQuestion } from "../control/questions.ts";
import { lockThread, type Thread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { releaseReports, reportToLeaders } from "../squads/reports.ts";
import { endRun, passOn } from "./end.ts";
import { closeStatus, tellOutcome } from "./status.ts";

/** Cancels one run and says so. What it had not been given yet goes to a follow-up. */
export async function cancelRun(tx: Tx, cancelling: Run, reason: string): Promise<void> {
  const ended = await endRun(tx, cancelling, "cancelled", reason);
  if (!ended) return;
  const { run, thread, delivered, undelivered } = ended;
  const wakes = run.host ? delivered : undelivered;
  if (run.host) await passOn(tx, ended, undelivered);
  const text = `The run of ${code(run.agent)} was cancelled. ${reason}`;
  if (wakes.some(({ delegators }) => delegators.length > 0)) await closeStatus(tx, run, "Cancelled");
  else await tellOutcome(tx, ended, "Cancelled", text);
  await reportToLeaders(
    tx,
    thread,
    { run, wakes, failed: false },
    async () => (await notice(tx, thread, text, { run: run.id })).id,
  );
}

/** Cancels a thread's unfinished runs along with everything owed to them. The caller tells the thread. */
export async function cancelRuns(
  tx: Tx,
  { thread, agent, pendingOnly = false }: { thread: ThreadRef; agent?: string; pendingOnly?: boolean },
  reason: string,
): Promise<Run[]> {
  await tx.sql`
    with unset as (
      update wakeups set state = 'cancelled' where thread = ${thread} and agent = coalesce(${agent}, agent) and state = 'waiting'
    )
    update wakes set state = 'dropped'
    where thread = ${thread} and agent = coalesce(${agent}, agent) and state in ('held', 'joined')`;
  const runs = await tx.sql<Run>`
    select * from runs where thread = ${thread} and agent = coalesce(${agent}, agent)
      and case when ended_at is null then host is null or not ${pendingOnly} else waiting is not null end`;
  return dropRuns(tx, runs, reason);
}

/** Stops a thread's work, or one agent's there, with all that it has set off: hand-offs, sub-issues, held wakes and wakeups. */
export async function stopWork(tx: Tx, thread: Thread, agent: string | undefined, reason: string): Promise<Run[]> {
  const runs = await tx.sql<Run>`
    with recursive tree as (
      select ${thread.ref}::text as ref
      union select threads.ref from threads join tree on threads.parent = tree.ref where ${agent === undefined}
    ), started as (
      select id from runs where thread in (select ref from tree) and agent = coalesce(${agent}, agent)
      union select wakes.run from started join wakes on wakes.by_run = started.id
        where wakes.run is not null and wakes.cause not in ('report', 'failure', 'barrier')
    ), unset as (
      update wakeups set state = 'cancelled' where state = 'waiting' and (
        (thread in (select ref from tree) and agent = coalesce(${agent}, agent)) or by_run in (select id from started))
    ), unasked as (
      update quick_creates set state = 'cancelled'
      where state = 'waiting' and thread = ${thread.ref} and agent = coalesce(${agent}, agent)
    ), dropped as (
      update wakes set state = 'dropped'
      where state in ('held', 'joined') and (
        (thread in (select ref from tree) and agent = coalesce(${agent}, agent))
        or (state = 'held' and by_run in (select id from started)))
    )
    select * from runs where id in (select id from started) and (ended_at is null or waiting is not null) order by position`;
  return dropRuns(tx, runs, reason);
}

/** Takes a deleted comment out of the runs that have not got it yet. */
export async function withdrawComment(tx: Tx, comment: number, reason = "Its comment was deleted."): Promise<void> {
  const emptied = await tx.sql<Run>`
    with withdrawn as (
      update wakes set state = 'dropped' where comment = ${comment} and state in ('owed', 'held') returning run
    )
    select * from runs where id in (select run from withdrawn) and state in ('deferred', 'queued')
      and not exists (select from wakes where run = runs.id and state = 'owed' and comment is distinct from ${comment})`;
  await dropRuns(tx, emptied, reason);
}

async function dropRuns(tx: Tx, runs: Run[], reason: string): Promise<Run[]> {
  const dropped: Run[] = [];
  for (const run of runs) {
    const ended = await endRun(tx, run, "cancelled", reason);
    if (ended) await closeStatus(tx, ended.run, "Cancelled");
    const stopped = ended?.run ?? (await closeQuestion(tx, run.id, "Its question was dropped"));
    if (stopped) dropped.push(stopped);
  }
  // A leader that was not stopped must not wait for these members for ever.
  for (const ref of new Set(dropped.map((run) => run.thread))) await releaseReports(tx, await lockThread(tx, ref));
  return dropped;
}
