import type { RunState } from "../words.ts";
import type { RunView } from "./api.ts";
import type { Host } from "./methods.ts";
import type { RunEvent } from "./run-events.ts";
import type { UsageView } from "./usage-api.ts";

/** The operator's routes for the run page. */
export interface LoginRoutes {
  /** Makes a one-time link. `path` follows the bot's URL. */
  "POST /api/logins": { takes: { run?: string }; gives: { path: string; expiresAt: string } };
  /** Ends every session, and voids every unused link. */
  "DELETE /api/logins": { gives: { ended: number } };
}

/** What the run page reads from `/page/data/`. */
export interface PageData {
  overview: Overview;
  usage: { days: UsageView[]; agents: UsageView[] };
  /** `?run=` */
  run: RunDetails;
  /** `?run=`, and `after=SEQ` or `before=SEQ`; with neither, the end. `wait=1` waits for news. */
  transcript: TranscriptPart;
}

export const USAGE_DAYS = 30;

export interface ListedRun extends RunView {
  /** The thread's. */
  title: string;
  url: string | null;
  toolCalls: number;
}

export interface Overview {
  paused: boolean;
  hosts: (Host & { online: boolean; active: number })[];
  counts: Partial<Record<RunState, number>>;
  /** Each list is only the head of what `counts` counts. */
  active: ListedRun[];
  waiting: ListedRun[];
  ended: ListedRun[];
}

export interface RunDetails {
  run: ListedRun;
  /** What woke it, oldest first. */
  wakes: { cause: string; author: string | null; body: string | null }[];
  wokenBy: ListedRun[];
  woke: ListedRun[];
}

export type NumberedEvent = { seq: number } & RunEvent;

export interface TranscriptPart {
  events: NumberedEvent[];
  /** The number of the run's newest event. */
  last: number;
  ended: boolean;
}
