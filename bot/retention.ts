import { setImmediate as nextTurn } from "node:timers/promises";
import type { RunEvent } from "../core/protocol/run-events.ts";
import type { Database } from "../queue/database.ts";
import { json } from "../queue/sql.ts";
import { listTimerJobs } from "../queue/timer-jobs.ts";
import { FAILURES_TO_PAUSE } from "./autopilots/settle.ts";
import type { Bot } from "./bot.ts";
import type { Timer } from "./timers/handlers.ts";

/** Each statement stays short, since the embedded database runs one at a time. */
const RUNS_AT_ONCE = 20;
const ROWS_AT_ONCE = 1000;

const PRUNED: RunEvent = {
  type: "text",
  text: "This run's transcript was deleted at the end of its retention period.",
};

/** Deletes what only records how past work went. Threads, comments, runs and their usage are kept. */
export async function pruneHistory({ db, config }: Bot, signal: AbortSignal): Promise<void> {
  const { sql } = db;
  const before = new Date(Math.max(0, Date.now() - config.current.retention));
  const steps = [
    () => sql`
      with old as (
        update runs set pruned = true where id = any(array(
          select id from runs where ended_at < ${before} and not pruned limit ${RUNS_AT_ONCE} for update skip locked))
        returning id
      ), deleted as (
        delete from run_events where run = any(array(select id from old)) and seq > 1
      ), noted as (
        update run_events set event = ${json(PRUNED)} where run = any(array(select id from old)) and seq = 1
      )
      select from old`,
    // A held request is found through its decisions.
    () => sql`
      delete from decisions where id = any(array(
        select id from decisions where at < ${before}
          and not exists (select from requests where id = request and held) limit ${ROWS_AT_ONCE}))
      returning id`,
    // A post's text is in its comment too. Its key and id stay, to know its echo and replies to it.
    () => sql`
      with old as (
        select id, kind from posts
        where state = 'sent' and (kind = 'reaction' or content <> '{}') and created_at < ${before}
          and not exists (select from runs where id = run and ended_at is null)
        limit ${ROWS_AT_ONCE} for update skip locked
      ), deleted as (
        delete from posts where id = any(array(select id from old where kind = 'reaction'))
      ), emptied as (
        update posts set content = '{}' where id = any(array(select id from old where kind <> 'reaction'))
      )
      select from old`,
    () => pruneFirings(db, before),
    () => sql`
      delete from inbox where id = any(array(select id from inbox where settled_at < ${before} limit ${ROWS_AT_ONCE}))
      returning id`,
  ];
  for (const step of steps) {
    for (let more = true; more && !signal.aborted; ) {
      more = (await step()).length > 0;
      await nextTurn();
    }
  }
}

/** Keeps those that decide whether an autopilot is paused, and those whose report may still grow or is still owed. */
async function pruneFirings(db: Database, before: Date): Promise<unknown[]> {
  const awaited = (await listTimerJobs<Timer>(db)).map(({ subject }) => subject);
  return db.sql`
    delete from firings where id = any(array(
      select id from firings old where ended_at < ${before} and id::text <> all(${awaited}::text[])
        and id not in (
          select latest.id from autopilots, lateral (
            select id from firings where autopilot = name and state in ('completed', 'failed')
            order by position desc limit ${FAILURES_TO_PAUSE}) latest)
        and not exists (select from wakeups where request = old.request and state = 'waiting')
        and not exists (
          select from wakes left join runs on runs.id = wakes.run
          where wakes.request = old.request
            and (wakes.state in ('owed', 'delivered', 'held', 'joined', 'asked', 'split') or runs.ended_at >= ${before}))
      limit ${ROWS_AT_ONCE}))
    returning id`;
}
