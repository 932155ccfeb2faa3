import type { ThreadRef } from "../refs.ts";

export const WAKEUP_EVENTS = ["checks_finished", "pr_merged", "issue_closed"] as const;
export type WakeupEvent = (typeof WAKEUP_EVENTS)[number];

/** The API's routes for autopilots, wakeups, quick create and the inbox. Only those of wakeups are open to runs. */
export interface AutomationRoutes {
  "GET /api/autopilots": { gives: AutopilotView[] };
  /** `?limit=`, newest first. */
  "GET /api/autopilots/:name/firings": { gives: FiringView[] };
  "POST /api/autopilots/:name/run": { gives: FiringView };
  "POST /api/autopilots/:name/pause": { gives: AutopilotView };
  "POST /api/autopilots/:name/resume": { gives: AutopilotView };
  /** Takes one of `in` (a duration), `at` (an ISO time) and `on`. `of` is the thread that the event is on. */
  "POST /api/wakeups": {
    takes: { note: string; in?: string; at?: string; on?: WakeupEvent; of?: string; thread?: string; agent?: string };
    gives: WakeupView;
  };
  /** `?thread=`. Those that still wait, oldest first. */
  "GET /api/wakeups": { gives: WakeupView[] };
  "POST /api/wakeups/:id/cancel": { gives: WakeupView };
  "POST /api/quick-creates": { takes: { text: string; agent?: string; project?: string }; gives: QuickCreateView };
  "GET /api/quick-creates/:id": { gives: QuickCreateView };
  /** `?person=&limit=`. What is not settled, newest first. */
  "GET /api/inbox": { gives: InboxItemView[] };
  "POST /api/inbox/settle": { takes: { ids: string[] }; gives: InboxItemView[] };
}

export interface AutopilotView {
  name: string;
  agent: string;
  cron: string | null;
  timezone: string;
  /** The path that fires it. */
  webhook: string | null;
  reportTo: string | null;
  paused: boolean;
  /** The next three scheduled times. */
  next: string[];
  last: FiringView | null;
}

export interface FiringView {
  id: string;
  autopilot: string;
  trigger: "cron" | "webhook" | "manual";
  state: "skipped" | "starting" | "running" | "completed" | "failed" | "cancelled";
  reason: string | null;
  request: string | null;
  /** Where its agent works, and where its report went. */
  thread: ThreadRef | null;
  report: ThreadRef | null;
  /** The scheduled time, or else when it was triggered. */
  at: string;
  endedAt: string | null;
}

export interface WakeupView {
  id: string;
  thread: ThreadRef;
  agent: string;
  note: string;
  at: string | null;
  on: WakeupEvent | null;
  of: ThreadRef | null;
  state: "waiting" | "fired" | "cancelled" | "lapsed";
}

export interface QuickCreateView {
  /** Also the id of its request. */
  id: string;
  thread: ThreadRef;
  agent: string;
  state: "waiting" | "running" | "done" | "failed" | "cancelled";
  issue: ThreadRef | null;
}

export interface InboxItemView {
  id: string;
  person: string;
  kind: "mention" | "question" | "approval" | "failure" | "review";
  thread: ThreadRef;
  text: string;
  at: string;
}
