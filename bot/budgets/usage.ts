import type { UsageGroup, UsageView } from "../../core/protocol/usage-api.ts";
import type { Bot } from "../bot.ts";
import { personName } from "../people.ts";

/** Usage over the last `days` UTC days, today included. Days come in order; other groups, the costliest first. */
export async function usageBy(bot: Bot, by: UsageGroup, days: number): Promise<UsageView[]> {
  const since = new Date(new Date().setUTCHours(0, 0, 0, 0) - (days - 1) * 86_400_000);
  const rows = await bot.db.sql<UsageView & { person: string; costUsd: number | null }>`
    select case ${by}::text when 'agent' then agent when 'project' then project when 'person' then originator ->> 'id'
        else to_char(started_at at time zone 'UTC', 'YYYY-MM-DD') end as name,
      max(originator ->> 'name') as person, count(*) as runs, sum(input_tokens)::bigint as input,
      sum(output_tokens)::bigint as output, sum(cache_read_tokens)::bigint as "cacheRead",
      sum(cache_write_tokens)::bigint as "cacheWrite", sum(cost_usd) as "costUsd"
    from runs join requests on requests.id = runs.request where started_at >= ${since} group by 1 order by 1`;

  // One person's accounts on several platforms count together.
  const groups = new Map<string, UsageView>();
  for (const row of rows) {
    const listed = by === "person" ? personName(bot.config.current, row.name) : undefined;
    const name = by === "person" ? (listed ?? row.person) : row.name;
    const total = groups.get(listed ?? row.name) ?? { name, runs: 0, input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    for (const field of ["runs", "input", "output", "cacheRead", "cacheWrite"] as const) total[field] += row[field];
    if (row.costUsd !== null) total.costUsd = (total.costUsd ?? 0) + row.costUsd;
    groups.set(listed ?? row.name, total);
  }
  const totals = [...groups.values()];
  return by === "day"
    ? totals
    : totals.sort((one, other) => (other.costUsd ?? 0) - (one.costUsd ?? 0) || other.output - one.output);
}
