import type { ThreadRef } from "../../core/refs.ts";
import type { Run, StoredWake } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import { closeQuestion } from "../control/questions.ts";
import { dropQuestion } from "../control/unanswered.ts";
import { lockThread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { releaseReports, reportToLeaders } from "../squads/reports.ts";
import { followUpRequests } from "../timers/follow-ups.ts";
import { endRun, passOn } from "./end.ts";
import { closeStatus, tellOutcome } from "./status.ts";

/** By now a host has ended a cancelled run's processes, and said which steers its model had got. */
const LAST_WORD_MS = 3000;

/** Cancels one run, or the wait for its question's answer, and says so. What it had not been given yet goes to a follow-up. */
export async function cancelRun(tx: Tx, cancelling: Run, reason: string): Promise<void> {
  const ended = await endRun(tx, cancelling, "cancelled", reason);
  if (!ended) return dropQuestion(tx, cancelling, reason);
  const { run, thread, delivered, undelivered } = ended;
  const wakes = run.host ? delivered : undelivered;
  const wait = { until: new Date(Date.now() + LAST_WORD_MS), reason: "Waiting for the cancelled run to stop." };
  if (run.host) await passOn(tx, ended, undelivered, undelivered.some(({ steers }) => steers) ? { defer: wait } : {});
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
    where thread = ${thread} and agent = coalesce(${agent}, agent) and state in ('held', 'joined', 'split')`;
  const runs = await tx.sql<Run>`
    select * from runs where thread = ${thread} and agent = coalesce(${agent}, agent)
      and case when ended_at is null then host is null or not ${pendingOnly} else waiting is not null end`;
  return dropRuns(tx, runs, reason, [thread]);
}

/** Takes a deleted comment out of the runs that have not got it yet, along with the issue that it asked for. */
export async function withdrawComment(tx: Tx, comment: number, reason = "Its comment was deleted."): Promise<void> {
  const wakes = await tx.sql<StoredWake>`
    with unasked as (
      update quick_creates set state = 'cancelled'
      where comment = ${comment} and (state = 'waiting' or state = 'running' and exists (
        select from wakes where wakes.comment = ${comment} and wakes.state in ('owed', 'held')))
      returning request
    )
    select * from wakes
    where state in ('owed', 'held') and (comment = ${comment} or request = any(array(select request from unasked)))`;
  await withdrawWakes(tx, wakes, reason);
}

/** Drops wakes that no run has got yet. A waiting run that this leaves empty is cancelled. */
export async function withdrawWakes(tx: Tx, wakes: StoredWake[], reason: string): Promise<void> {
  if (wakes.length === 0) return;
  const ids = wakes.map(({ id }) => id);
  const emptied = await tx.sql<Run>`
    with withdrawn as (
      update wakes set state = 'dropped' where id = any(${ids}::bigint[]) and state in ('owed', 'held') returning run
    )
    select * from runs where id in (select run from withdrawn) and state in ('deferred', 'queued')
      and not exists (select from wakes where run = runs.id and state = 'owed' and id <> all(${ids}::bigint[]))`;
  await followUpRequests(tx, wakes);
  await dropRuns(tx, emptied, reason, []);
}

/** Cancels runs without a word. What people outside `threads` had merged into them goes to a follow-up. */
export async function dropRuns(tx: Tx, runs: Run[], reason: string, threads: ThreadRef[]): Promise<Run[]> {
  const dropped: Run[] = [];
  for (const run of runs) {
    const ended = await endRun(tx, run, "cancelled", reason);
    if (ended) {
      const kept = ended.undelivered.filter(({ thread, by_run }) => !by_run && !threads.includes(thread));
      await closeStatus(tx, ended.run, "Cancelled");
      await passOn(tx, ended, kept);
    }
    const stopped = ended?.run ?? (await closeQuestion(tx, run.id, "Its question was dropped"));
    if (stopped) dropped.push(stopped);
  }
  // A leader that was not stopped must not wait for these members for ever.
  for (const ref of new Set(dropped.map((run) => run.thread))) await releaseReports(tx, await lockThread(tx, ref));
  return dropped;
}
