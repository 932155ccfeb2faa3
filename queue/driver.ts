import type { ConstructorOptions } from "pg-boss";

export type Execute = (text: string, values: unknown[]) => Promise<{ rows: unknown[] }>;

/** Runs several statements that take no values, for as long as they need. */
export type Script = (text: string) => Promise<unknown>;

export interface Duty {
  perform(signal: AbortSignal): Promise<void>;
  /** Another bot leads for now. */
  onStandby(): void;
}

/** What differs between a Postgres server and the embedded database. Both fail with `DatabaseOutage` while down. */
export interface Driver {
  execute: Execute;
  /** Its statements run in the order given, without each having to be awaited. */
  transaction<Result>(work: (execute: Execute, script: Script) => Promise<Result>): Promise<Result>;
  bossOptions: ConstructorOptions;
  /** Whether other bots can use this database too. */
  shared: boolean;
  /** Runs `duty` whenever this bot is the workspace's one leader, until `signal` aborts. */
  lead(duty: Duty, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

/** Keeps the queue's plans on their indexes, however stale the statistics are. */
export function sessionSettings(schema: string): string {
  return `set search_path = ${schema}; set enable_seqscan = off; set jit = off`;
}

/** Transactions look rows up by key, so one plan serves all values, and planning would cost more than running. */
export const BEGIN = "begin; set local plan_cache_mode = force_generic_plan";
