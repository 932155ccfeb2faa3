import type { Run } from "./rows.ts";
import { json, type Sql } from "./sql.ts";

export interface RunUpdate {
  run: string;
  host: string;
  state?: "waiting_local_directory" | "running";
  environment?: string;
  /** `null` retires the stored session. */
  session?: string | null;
}

/** Stores what hosts have learnt of their active runs, at most one update for each. Gives the runs that were changed. */
export function updateRuns(sql: Sql, updates: RunUpdate[]): Promise<Pick<Run, "id" | "thread">[]> {
  const rows = updates.map((update) => ({ ...update, keeps_session: update.session === undefined }));
  return sql<Run>`
    with active as (
      update runs set state = case runs.state when 'running' then runs.state else coalesce(told.state, runs.state) end
      from jsonb_to_recordset(${json(rows)})
        as told(run uuid, host text, state text, environment text, session text, keeps_session boolean)
      where runs.id = any(${updates.map(({ run }) => run)}::uuid[]) and runs.id = told.run and runs.host = told.host
        and ended_at is null
      returning id, thread, queue_key, agent, environment, session, keeps_session
    ), pair as (
      update pairs set environment = coalesce(active.environment, pairs.environment),
        session = case when keeps_session then pairs.session else active.session end,
        had_context = had_context or active.session is not null
      from active where pairs.queue_key = active.queue_key and pairs.agent = active.agent
        and (active.environment is not null or not keeps_session)
    )
    select id, thread from active`;
}
