/** Most urgent first. */
export const PRIORITIES = ["urgent", "high", "medium", "low", "none"] as const;
export type Priority = (typeof PRIORITIES)[number];

export const THREAD_STATES = ["backlog", "todo", "in_progress", "in_review", "done", "cancelled"] as const;
export type ThreadState = (typeof THREAD_STATES)[number];

export type ThreadKind = "issue" | "pull_request" | "chat";

export type RunState =
  "deferred" | "queued" | "dispatched" | "waiting_local_directory" | "running" | "completed" | "failed" | "cancelled";

export type Role = "leader" | "worker";

export type AuthorKind = "person" | "agent" | "system";

/** Why an agent was woken. */
export type WakeCause =
  | "mention"
  | "reply"
  | "comment"
  | "assignment"
  | "report"
  | "barrier"
  | "unblocked"
  | "failure"
  | "rerun"
  | "autopilot"
  | "wakeup"
  | "quick_create"
  | "check_failed"
  | "conflict"
  | "review"
  | "review_request"
  | "pull_closed";

export function isClosed(state: ThreadState): boolean {
  return state === "done" || state === "cancelled";
}

export function isFinal(state: RunState): boolean {
  return state === "completed" || state === "failed" || state === "cancelled";
}
