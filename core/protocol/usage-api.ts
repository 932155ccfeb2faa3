import type { ThreadRef } from "../refs.ts";
import type { Usage } from "./run-events.ts";

export const USAGE_GROUPS = ["agent", "project", "person", "day"] as const;
export type UsageGroup = (typeof USAGE_GROUPS)[number];

/** The routes for usage, pausing and memory. */
export interface UsageRoutes {
  /** `?by=agent|project|person|day&days=30` */
  "GET /api/usage": { gives: UsageView[] };
  "POST /api/pause": { gives: { paused: boolean } };
  "POST /api/resume": { gives: { paused: boolean } };
  /** `?agent=&project=&search=`. A run gets only the notes that it may see. */
  "GET /api/memory": { gives: NoteView[] };
  /** Inside a run. */
  "POST /api/memory": { takes: { text: string }; gives: NoteView };
  "DELETE /api/memory/:id": { gives: NoteView };
}

export interface UsageView extends Usage {
  /** The agent, project, person or UTC day. */
  name: string;
  runs: number;
}

export interface NoteView {
  id: string;
  agent: string;
  project: string | null;
  text: string;
  /** The run that wrote it, and that run's thread. */
  run: string;
  thread: ThreadRef;
  at: string;
}
