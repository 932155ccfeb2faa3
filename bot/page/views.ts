import { withMentionLabels } from "../../core/mention-links.ts";
import type { ListedRun, Overview, RunDetails } from "../../core/protocol/page-api.ts";
import { countUnfinished } from "../../queue/count-runs.ts";
import type { Run } from "../../queue/rows.ts";
import { runViews } from "../api/views.ts";
import type { Bot } from "../bot.ts";
import { hostViews, isPaused } from "../hosts/host-views.ts";

const MAX_ACTIVE = 100;
const MAX_LISTED = 25;
const MAX_QUOTED = 2000;

export async function overview(bot: Bot): Promise<Overview> {
  const { sql } = bot.db;
  const active = await sql<Run>`
    select * from runs where state in ('dispatched', 'waiting_local_directory', 'running')
    order by started_at limit ${MAX_ACTIVE}`;
  // The order is spelled as in the index runs_unfinished_in_order.
  const queued = await sql<Run>`
    select * from runs where ended_at is null and state = 'queued'
    order by array_position('{urgent,high,medium,low,none}'::text[], priority), position limit ${MAX_LISTED}`;
  const deferred = await sql<Run>`select * from runs where state = 'deferred' order by start_after limit ${MAX_LISTED}`;
  const ended =
    await sql<Run>`select * from runs where ended_at is not null order by ended_at desc limit ${MAX_LISTED}`;
  return {
    paused: await isPaused(sql),
    hosts: await hostViews(sql),
    counts: await countUnfinished(sql),
    active: await listed(bot, active),
    waiting: await listed(bot, [...queued, ...deferred]),
    ended: await listed(bot, ended),
  };
}

export async function runDetails(bot: Bot, run: Run): Promise<RunDetails> {
  const { sql } = bot.db;
  const wakes = await sql<RunDetails["wakes"][number]>`
    select cause, author_name as author, left(body, ${MAX_QUOTED}) as body
    from wakes left join comments on comments.id = wakes.comment and not deleted
    where wakes.run = ${run.id} order by wakes.created_at, wakes.id limit ${MAX_LISTED}`;
  const wokenBy = await sql<Run>`
    select * from runs where id = any(array(select by_run from wakes where run = ${run.id})) order by position limit ${MAX_ACTIVE}`;
  const woke = await sql<Run>`
    select * from runs where id = any(array(select run from wakes where by_run = ${run.id})) order by position limit ${MAX_ACTIVE}`;
  const [self] = (await listed(bot, [run])) as [ListedRun];
  return {
    run: self,
    wakes: wakes.map((wake) => ({ ...wake, body: wake.body && withMentionLabels(wake.body) })),
    wokenBy: await listed(bot, wokenBy),
    woke: await listed(bot, woke),
  };
}

async function listed(bot: Bot, runs: Run[]): Promise<ListedRun[]> {
  if (runs.length === 0) return [];
  const rows = await bot.db.sql<{ ref: string; title: string; url: string | null }>`
    select ref, left(title, 200) as title, url from threads where ref = any(${runs.map(({ thread }) => thread)}::text[])`;
  const threads = new Map(rows.map((row) => [row.ref, row]));
  return (await runViews(bot, runs)).map((view, index) => ({
    ...view,
    title: threads.get(view.thread)?.title ?? "",
    url: threads.get(view.thread)?.url ?? null,
    toolCalls: runs[index]?.tool_calls ?? 0,
  }));
}
