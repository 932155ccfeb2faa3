import type { Run } from "../../queue/rows.ts";
import type { Sql } from "../../queue/sql.ts";

/** A run of a request that has not ended, or else the one that ended last. */
export async function lastRunOf(sql: Sql, request: string | null): Promise<Run | undefined> {
  const [run] = await sql<Run>`
    select * from runs where id in (select run from wakes where request = ${request})
    order by ended_at desc nulls first, position desc limit 1`;
  return run;
}
