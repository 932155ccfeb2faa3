import type { ThreadRef } from "../core/refs.ts";
import type { Priority, RunState, WakeCause } from "../core/words.ts";

/** `migrations/` says what each column means. */
export interface Run {
  id: string;
  position: number;
  job: string;
  thread: ThreadRef;
  queue_key: string;
  agent: string;
  project: string;
  request: string | null;
  squad: string | null;
  state: RunState;
  priority: Priority;
  attempt: number;
  fresh: boolean;
  required_host: string | null;
  host: string | null;
  start_after: Date | null;
  defer_reason: string | null;
  hostless_since: Date | null;
  last_comment: number | null;
  activity: { outcome: "action" | "no_action" | "failed"; reason: string } | null;
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  cost_usd: number | null;
  tool_calls: number;
  error: string | null;
  waiting: string | null;
  taken_over_by: string | null;
  created_at: Date;
  started_at: Date | null;
  ended_at: Date | null;
}

/** A leader's comment that handed out work. */
export interface Delegator {
  squad: string;
  comment: number;
}

export interface Wake {
  thread: ThreadRef;
  agent: string;
  squad: string | null;
  cause: WakeCause;
  comment: number | null;
  request: string;
  delegators: Delegator[];
  by_run: string | null;
  /** Kept when a wake moves to another run, so that it stays in order. */
  created_at?: Date;
}

export interface StoredWake extends Wake {
  id: number;
  state: "owed" | "delivered" | "done" | "dropped" | "held" | "joined" | "asked" | "split";
  joins: number | null;
  steers: boolean;
  run: string | null;
}
