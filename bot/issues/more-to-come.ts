import type { ThreadRef } from "../../core/refs.ts";
import type { Sql } from "../../queue/sql.ts";

/** Those of some threads in which something is still to come: a run, an answer, a wakeup, a sub-issue or a pull request. */
export async function withMoreToCome(sql: Sql, refs: ThreadRef[]): Promise<ThreadRef[]> {
  const found = await sql<{ given: ThreadRef }>`
    select given from unnest(${refs}::text[]) given
    where exists (select from runs where thread = given and ended_at is null)
      or exists (select from wakes where thread = given and state in ('held', 'asked'))
      or exists (select from wakeups where thread = given and state = 'waiting')
      or exists (select from threads where (parent = given or queue_key = given) and ref <> given and closed_at is null)`;
  return found.map(({ given }) => given);
}
