import { randomUUID } from "node:crypto";
import type { AutopilotConfig } from "../../core/config/autopilot.ts";
import type { FiringView } from "../../core/protocol/automation-api.ts";
import { json, only, type Sql } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { lastRunOf } from "../runs/of-request.ts";
import { setTimer } from "../timers/timers.ts";

/** `migrations/` says what each column means. */
export interface Autopilot {
  name: string;
  cron: string | null;
  timezone: string | null;
  next_at: Date | null;
  paused: boolean;
  resumed_after: number;
}

export interface Firing extends Omit<FiringView, "at" | "endedAt"> {
  position: number;
  config: AutopilotConfig;
  payload: string | null;
  at: Date;
  ended_at: Date | null;
}

type Occasion = Pick<Firing, "trigger"> & { at?: Date; key?: string; payload?: string };

/** Records a firing and has it started, unless it must be skipped. A repeated key gives the earlier one. */
export async function fire(tx: Tx, name: string, config: AutopilotConfig, occasion: Occasion): Promise<Firing> {
  const { trigger, at, key, payload } = occasion;
  const autopilot = await lockAutopilot(tx, name);
  const [repeated] = await tx.sql<Firing>`select * from firings where autopilot = ${name} and key = ${key}`;
  if (repeated) return repeated;
  const skipped = await reasonToSkip(tx, autopilot, trigger);
  const firing = only(
    await tx.sql<Firing>`
      insert into firings (id, autopilot, config, trigger, key, payload, state, reason, at, ended_at)
      values (${randomUUID()}, ${name}, ${json(config)}, ${trigger}, ${key}, ${skipped ? null : payload},
        ${skipped ? "skipped" : "starting"}, ${skipped}, coalesce(${at}, now()), ${skipped ? new Date() : null})
      returning *`,
  );
  if (!skipped) await setTimer(tx, "start firing", firing.id);
  return firing;
}

/** Every change to an autopilot and its firings happens under this lock. `now` is the database's clock. */
export async function lockAutopilot(tx: Tx, name: string): Promise<Autopilot & { now: Date }> {
  tx.lock(`autopilot ${name}`);
  await tx.sql`insert into autopilots (name) values (${name}) on conflict do nothing`;
  return only(
    await tx.sql<Autopilot & { now: Date }>`select *, clock_timestamp() as now from autopilots where name = ${name}`,
  );
}

export async function loadFiring(sql: Sql, id: string): Promise<Firing> {
  return only(await sql<Firing>`select * from firings where id = ${id}`);
}

export async function lockFiring(tx: Tx, id: string): Promise<Firing> {
  await lockAutopilot(tx, (await loadFiring(tx.sql, id)).autopilot);
  return loadFiring(tx.sql, id);
}

/** A paused autopilot can still be run by hand, to try a fix. */
async function reasonToSkip(tx: Tx, autopilot: Autopilot, trigger: Firing["trigger"]): Promise<string | undefined> {
  if (autopilot.paused && trigger !== "manual") return "The autopilot is paused.";
  const unfinished =
    await tx.sql<Firing>`select * from firings where autopilot = ${autopilot.name} and ended_at is null`;
  for (const { request } of unfinished) {
    if (!(await lastRunOf(tx.sql, request))?.ended_at) return "The last firing is still running.";
  }
  return undefined;
}
