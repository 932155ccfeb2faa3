import type { z } from "zod";
import type { botMethods } from "../../core/protocol/methods.ts";
import type { RunEvent } from "../../core/protocol/run-events.ts";
import { json } from "../../queue/sql.ts";
import type { Bot } from "../bot.ts";
import { withCosts } from "../budgets/price.ts";

export async function recordUpdate(
  bot: Bot,
  host: string,
  { run, state, environment, session }: z.output<(typeof botMethods)["run.update"]["params"]>,
): Promise<void> {
  const [updated] = await bot.db.sql<{ thread: string }>`
    with active as (
      update runs set state = case state when 'running' then state else coalesce(${state}, state) end
      where id = ${run} and host = ${host} and ended_at is null returning thread, queue_key, agent
    ), pair as (
      update pairs set environment = coalesce(${environment}, environment),
        session = case when ${session === undefined} then session else ${session} end,
        had_context = had_context or ${Boolean(session)}
      from active where pairs.queue_key = active.queue_key and pairs.agent = active.agent
    )
    select thread from active`;
  if (updated && state) bot.db.signals.send([["thread", updated.thread]]);
}

/** Stores the events that are new, and adds up what they used. After a run's end only its usage still counts. */
export async function recordEvents(
  bot: Bot,
  host: string,
  run: string,
  from: number,
  events: RunEvent[],
): Promise<void> {
  const stored = bot.redactor.redactJson(await withCosts(bot, run, events));
  await bot.db.sql`
    with added as (
      insert into run_events
      select runs.id, ${from} + place - 1, event
      from runs, jsonb_array_elements(${json(stored)}) with ordinality as _(event, place)
      where runs.id = ${run} and host = ${host} and (ended_at is null or event ->> 'type' = 'usage')
      on conflict do nothing returning event ->> 'type' as type, event -> 'usage' as usage
    ), total as (
      select count(*) filter (where type = 'tool_call') as tool_calls,
        coalesce(sum((usage -> 'input')::numeric), 0) as input, coalesce(sum((usage -> 'output')::numeric), 0) as output,
        coalesce(sum((usage -> 'cacheRead')::numeric), 0) as cache_read,
        coalesce(sum((usage -> 'cacheWrite')::numeric), 0) as cache_write, sum((usage -> 'costUsd')::float8) as cost
      from added where type in ('tool_call', 'usage') having count(*) > 0
    )
    update runs set tool_calls = runs.tool_calls + total.tool_calls, input_tokens = input_tokens + total.input,
      output_tokens = output_tokens + total.output, cache_read_tokens = cache_read_tokens + total.cache_read,
      cache_write_tokens = cache_write_tokens + total.cache_write, cost_usd = coalesce(cost_usd + total.cost, cost_usd, total.cost)
    from total where id = ${run}`;
  bot.db.signals.send([["run", run]]);
}
