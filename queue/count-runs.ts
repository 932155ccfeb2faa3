import type { RunState } from "../core/words.ts";
import type { Sql } from "./sql.ts";

/** How many runs are in each state that is not final. */
export async function countUnfinished(sql: Sql): Promise<Partial<Record<RunState, number>>> {
  const rows = await sql<{ state: RunState; runs: number }>`
    select state, count(*) as runs from runs where ended_at is null group by state`;
  return Object.fromEntries(rows.map(({ state, runs }) => [state, runs]));
}
