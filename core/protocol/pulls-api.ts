import type { ThreadRef } from "../refs.ts";
import type { ThreadState } from "../words.ts";

/** In both, `:ref` may also be the thread from which an agent opened the pull request. */
export interface PullRoutes {
  "GET /api/pulls/:ref": { gives: PullDetailView };
  /** Inside a run. `created` is false for a repeat. */
  "POST /api/pulls/:ref/review": {
    takes: { body: string; comments: ReviewComment[] };
    gives: { ref: ThreadRef; created: boolean };
  };
}

export interface ReviewComment {
  path: string;
  /** In the file as the pull request leaves it. With `startLine`, the last of several. */
  line: number;
  startLine?: number;
  body: string;
  /** The text that should replace those lines. */
  suggestion?: string;
}

export interface Check {
  name: string;
  /** `skipped` is any ending that says nothing about the code, such as being cancelled. */
  state: "pending" | "passed" | "failed" | "skipped";
  url?: string;
}

export type Verdict = "approved" | "changes_requested" | "commented" | "dismissed";

export interface ChangedFile {
  path: string;
  status: string;
  /** Its hunks. Empty for a file that is binary or too large. */
  patch: string;
}

export interface PullDetailView {
  ref: ThreadRef;
  title: string;
  url: string | null;
  state: ThreadState;
  branch: string;
  base: string;
  commit: string;
  conflicts: boolean | null;
  /** `log` is the end of a failed check's. */
  checks: (Check & { log?: string })[];
  reviews: {
    author: string;
    trusted: boolean;
    verdict: Verdict;
    comments: { body: string; path?: string; line?: number }[];
  }[];
  files: ChangedFile[];
}
