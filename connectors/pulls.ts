import type { ChangedFile, Check, ReviewComment, Verdict } from "../core/protocol/pulls-api.ts";
import type { ThreadRef } from "../core/refs.ts";
import type { Person, PlatformComment } from "./events.ts";

/** What a code host tells of a pull request, beyond what any thread has. */
export interface PullReader {
  /** Cheap while nothing changes. */
  status(thread: ThreadRef): Promise<PullStatus>;
  /** The names of the checks that fail on its base branch. */
  failingOnBase(thread: ThreadRef): Promise<string[]>;
  /** The end of a check's log, or else whatever the check says of itself. */
  logEnd(thread: ThreadRef, check: PlatformCheck): Promise<string>;
  /** The submitted ones, oldest first. */
  reviews(thread: ThreadRef): Promise<PlatformReview[]>;
  files(thread: ThreadRef): Promise<ChangedFile[]>;
}

export interface PullStatus {
  open: boolean;
  /** The newest commit. `checks` are its own. */
  commit: string;
  /** `null` until the platform has worked it out. */
  conflicts: boolean | null;
  checks: PlatformCheck[];
}

export interface PlatformCheck extends Check {
  summary: string;
  /** Set where the platform itself keeps a log. */
  logId?: string;
}

export interface PlatformReview {
  id: string;
  author: Person;
  verdict: Verdict;
  /** Its summary, if it has one, and then its line comments. */
  comments: PlatformComment[];
}

/** Makes a post a review, of which the post's text is the summary. */
export interface ReviewContent {
  /** The commit that the line numbers refer to. */
  commit: string;
  comments: Omit<ReviewComment, "suggestion">[];
}

/** An open pull request whose checks and conflicts the bot wants to hear of. */
export interface WatchedPull {
  ref: ThreadRef;
  branch: string;
  base: string;
  /** Changes when the bot wants to hear again, though the pull request may be as it was. */
  version: string;
}

/** A line comment for where it cannot sit on its line. */
export function withPlace({ path, line, startLine, body }: ReviewContent["comments"][number]): string {
  const place = `${path.replaceAll("`", "'")}:${startLine ? `${startLine}-` : ""}${line}`;
  return `**\`${place}\`**\n\n${body}`;
}
