import { UserError } from "../../core/errors.ts";
import type { Run, StoredWake } from "../../queue/rows.ts";
import type { Sql } from "../../queue/sql.ts";

export async function findRun(sql: Sql, id: string): Promise<Run | undefined> {
  return (await sql<Run>`select * from runs where id = ${id}`)[0];
}

/** A run that has ended, or that another host has, can neither post nor push. */
export async function activeRun(sql: Sql, id: string, host: string | null): Promise<Run> {
  const run = await findRun(sql, id);
  if (!run || run.ended_at || run.host !== host) throw new UserError("This run has ended.", { status: 403 });
  return run;
}

/** The one run whose id starts with what was typed. */
export async function runByPrefix(sql: Sql, typed: string): Promise<Run> {
  const prefix = typed.trim().toLowerCase().replaceAll("-", "");
  const runs = /^[\da-f]{1,32}$/.test(prefix)
    ? await sql<Run>`select * from runs where id between ${prefix.padEnd(32, "0")} and ${prefix.padEnd(32, "f")} limit 2`
    : [];
  const [run, another] = runs;
  if (!run) throw new UserError(`There is no run ${typed}. "crewline runs" lists them.`, { status: 404 });
  if (another) throw new UserError(`More than one run's id starts with ${typed}. Give more of it.`);
  return run;
}

/** The wakes that a run was given, oldest first. */
export function deliveredWakes(sql: Sql, run: string): Promise<StoredWake[]> {
  return sql<StoredWake>`select * from wakes where run = ${run} and state in ('delivered', 'done') order by created_at, id`;
}
