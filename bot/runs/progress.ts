import type { RunEvent } from "../../core/protocol/run-events.ts";
import { type RunUpdate, updateRuns } from "../../queue/progress.ts";
import type { Signal } from "../../queue/signals.ts";
import { json } from "../../queue/sql.ts";
import type { Bot } from "../bot.ts";
import { withCosts } from "../budgets/price.ts";
import { trackSteers } from "../control/steering.ts";
import { moveStartedIssues } from "../issues/moves.ts";

export interface UpdateReport extends RunUpdate {
  /** The wakes that the model has got in mid-turn so far. */
  steered?: number[];
}

export interface EventReport {
  run: string;
  host: string;
  /** The number of its first event. */
  from: number;
  events: RunEvent[];
}

export async function recordUpdates(bot: Bot, updates: UpdateReport[]): Promise<void> {
  const changed = await updateRuns(bot.db.sql, updates);
  bot.db.signals.send(changed.map(({ thread }): Signal => ["thread", thread]));
  await trackSteers(bot, updates);
  await moveStartedIssues(bot, updates);
}

/** Stores the events that are new, and adds up what they used. After a run's end only its usage still counts. */
export async function recordEvents(bot: Bot, reports: EventReport[]): Promise<void> {
  const rows = [];
  for (const { run, host, from, events } of reports) {
    const priced = bot.redactor.redactJson(await withCosts(bot, run, events));
    for (const [index, event] of priced.entries()) rows.push({ run, host, seq: from + index, event });
  }
  await bot.db.sql`
    with added as (
      insert into run_events
      select run, seq, event from jsonb_to_recordset(${json(rows)}) as told(run uuid, host text, seq integer, event jsonb)
      where (select host = told.host and (ended_at is null or event ->> 'type' = 'usage') from runs where id = run)
      on conflict do nothing returning run, event ->> 'type' as type, event -> 'usage' as usage
    ), total as (
      select run, count(*) filter (where type = 'tool_call') as tool_calls,
        coalesce(sum((usage -> 'input')::numeric), 0) as input, coalesce(sum((usage -> 'output')::numeric), 0) as output,
        coalesce(sum((usage -> 'cacheRead')::numeric), 0) as cache_read,
        coalesce(sum((usage -> 'cacheWrite')::numeric), 0) as cache_write, sum((usage -> 'costUsd')::float8) as cost
      from added where type in ('tool_call', 'usage') group by run
    )
    update runs set tool_calls = runs.tool_calls + total.tool_calls, input_tokens = input_tokens + total.input,
      output_tokens = output_tokens + total.output, cache_read_tokens = cache_read_tokens + total.cache_read,
      cache_write_tokens = cache_write_tokens + total.cache_write, cost_usd = coalesce(cost_usd + total.cost, cost_usd, total.cost)
    from total where id = any(array(select run from total)) and id = total.run`;
  bot.db.signals.send(reports.map(({ run }): Signal => ["run", run]));
}
