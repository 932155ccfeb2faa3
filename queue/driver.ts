import type { ConstructorOptions } from "pg-boss";

export type Execute = (text: string, values: unknown[]) => Promise<{ rows: unknown[] }>;

export interface Duty {
  perform(signal: AbortSignal): Promise<void>;
  /** Another bot leads for now. */
  onStandby(): void;
}

/** What differs between a Postgres server and the embedded database. */
export interface Driver {
  execute: Execute;
  /** `script` runs several statements that take no values. */
  transaction<Result>(
    work: (execute: Execute, script: (text: string) => Promise<unknown>) => Promise<Result>,
  ): Promise<Result>;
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
