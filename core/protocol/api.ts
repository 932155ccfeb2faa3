import type { ThreadRef } from "../refs.ts";
import type { AuthorKind, Priority, Role, RunState, ThreadState } from "../words.ts";
import type { Host } from "./methods.ts";
import type { RunEvent, Usage } from "./run-events.ts";
import type { UsageRoutes } from "./usage-api.ts";

/**
 * The HTTP API's routes, each with what it takes and gives. A failure gives `{ error: string }`.
 * Inside a run, the same routes are reached through the daemon, and `:ref` may be `current`.
 */
export interface ApiRoutes extends UsageRoutes {
  /** By the operator in a local thread, or by a run's agent in a thread within its reach. */
  "POST /api/comments": {
    takes: {
      thread?: string;
      body: string;
      priority?: Priority;
      key?: string;
      replyTo?: string;
      files?: { name: string; base64: string }[];
    };
    gives: RoutedView & { id: string };
  };
  /** `?after=ID` leaves out comments up to that one. */
  "GET /api/threads/:ref": { gives: ThreadView };
  /** `name` is an agent, a squad or a person; `null` removes the assignee. */
  "POST /api/threads/:ref/assign": { takes: { name: string | null }; gives: RoutedView };
  "PATCH /api/threads/:ref": { takes: { state?: ThreadState; priority?: Priority }; gives: IssueView };
  /** Routing's decisions, oldest first. */
  "GET /api/threads/:ref/why": { gives: DecisionView[] };
  /** `?state=&label=&search=&project=` */
  "GET /api/issues": { gives: IssueView[] };
  "POST /api/issues": {
    takes: {
      title: string;
      body?: string;
      priority?: Priority;
      labels?: string[];
      parent?: string;
      assign?: string;
      stage?: number;
      after?: string[];
      project?: string;
    };
    gives: ThreadView;
  };
  /** `?thread=&request=&limit=`, newest first. */
  "GET /api/runs": { gives: RunView[] };
  /** `:id` may be any unique prefix. */
  "GET /api/runs/:id": { gives: RunView };
  /** `?after=SEQ`; with `&wait=1` the answer waits, up to 25 s, for a new event or the run's end. */
  "GET /api/runs/:id/events": { gives: { state: RunState; events: ({ seq: number } & RunEvent)[] } };
  "POST /api/runs/:id/cancel": { gives: RunView };
  "POST /api/runs/:id/rerun": { gives: RoutedView };
  /**
   * Follows a thread: comments after `?after=ID`, and the unfinished runs of `?request=ID` or else of the thread.
   * `busy` also holds while the issue that the request asked for is being written.
   * Given the last answer's `?version=`, it waits, up to 25 s, until something differs.
   */
  "GET /api/threads/:ref/watch": {
    gives: { version: string; comments: CommentView[]; unfinished: RunView[]; busy: boolean };
  };
  "GET /api/hosts": { gives: (Host & { online: boolean; active: number })[] };
  /** Makes a token that lets one daemon in under this host name, in place of any earlier one. It is shown once. */
  "POST /api/hosts/:name/token": { gives: { name: string; token: string } };
  /** Revokes it, and disconnects that daemon. */
  "DELETE /api/hosts/:name/token": { gives: { name: string } };
  /** Inside a leader run. */
  "POST /api/squad/activity": {
    takes: { outcome: "action" | "no_action" | "failed"; reason?: string };
    gives: RunView;
  };
  /** Inside a run, after the branch is pushed. The bot adds the thread's link and the originator's credit. */
  "POST /api/pulls": {
    takes: { repo: string; branch: string; base: string; title: string; body: string; draft: boolean };
    gives: PullRequestView;
  };
}

/** Routes that the daemon answers itself, inside a run. `cwd` picks the checkout. */
export interface RunRoutes {
  "GET /run/whoami": { gives: { run: string; thread: ThreadRef; slot: number; agent: string; role: Role } };
  "POST /run/ask": { takes: { question: string }; gives: { question: string } };
  "POST /run/repo/checkout": {
    takes: { url: string; ref?: string };
    gives: { path: string; branch: string; note?: string };
  };
  "POST /run/repo/push": { takes: { cwd: string }; gives: { repo: string; branch: string; commit: string } };
  "POST /run/repo/setup": { takes: { cwd: string }; gives: { ran: boolean; output: string } };
  "POST /run/pr/open": {
    takes: { cwd: string; title?: string; body?: string; draft?: boolean };
    gives: PullRequestView;
  };
}

/** A run's `crewline` finds the daemon's Unix socket and its bearer token in these variables. */
export const RUN_SOCKET_VARIABLE = "CREWLINE_SOCKET";
export const RUN_TOKEN_VARIABLE = "CREWLINE_TOKEN";

export interface IssueView {
  ref: ThreadRef;
  title: string;
  state: ThreadState;
  assignee: string | null;
  priority: Priority;
  labels: string[];
  url: string | null;
}

export interface ThreadView extends IssueView {
  body: string;
  /** Whether the title and body are by a trusted person or an agent. */
  trusted: boolean;
  parent: ThreadRef | null;
  stage: number | null;
  blockedBy: ThreadRef[];
  children: (IssueView & { stage: number | null })[];
  comments: CommentView[];
}

export interface CommentView {
  id: string;
  author: { kind: AuthorKind; name: string };
  body: string;
  trusted: boolean;
  replyTo: string | null;
  at: string;
}

export interface RunView {
  id: string;
  thread: ThreadRef;
  agent: string;
  state: RunState;
  role: Role;
  priority: Priority;
  attempt: number;
  error: string | null;
  /** The fallback agent that took over its work. */
  takenOverBy: string | null;
  /** Why it has not started, or whose approval or answer it waits for. */
  waiting: string | null;
  host: string | null;
  /** What a leader run recorded. */
  activity: { outcome: string; reason: string } | null;
  usage: Usage | null;
  /** Posts of this run that the platform refused for good. */
  refusedPosts: { body: string; error: string }[];
  createdAt: string;
  startedAt: string | null;
  endedAt: string | null;
}

export interface TargetView {
  agent: string;
  outcome: "queued" | "merged" | "deferred" | "blocked";
  reason: string;
  run?: string;
}

export interface RoutedView {
  thread: ThreadRef;
  /** Everything that follows from this action shares this id. */
  request: string | null;
  reason: string;
  targets: TargetView[];
}

export interface DecisionView {
  at: string;
  comment: string | null;
  author: string;
  reason: string;
  targets: TargetView[];
}

export interface PullRequestView {
  ref: ThreadRef;
  url: string;
  created: boolean;
}
