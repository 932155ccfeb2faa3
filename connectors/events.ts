import type { CodeLocation, FileRef, PullRequestHead } from "../core/protocol/claim.ts";
import type { Source, ThreadRef } from "../core/refs.ts";
import type { Priority, ThreadKind, ThreadState } from "../core/words.ts";

export interface Person {
  /** The platform and its account id: `slack:U123`, `github:octocat` (lower case). */
  id: string;
  /** May be just the account id where the event has no name; `access` gives a better one. */
  name: string;
  /** A bot or an app, Crewline's own included. */
  bot?: boolean;
  /** The account that Crewline posts as. With a personal token, that is also a person. */
  own?: boolean;
}

export interface PlatformComment {
  /** Unique in its thread, and the same however the comment arrives. */
  id: string;
  author: Person;
  /** Markdown in which native mentions are mention links, and a mention of the bot is `BOT_MENTION`. */
  body: string;
  /** ISO time. */
  createdAt: string;
  /** The comment that this one replies to, where the platform has replies inside a thread. */
  replyTo?: string;
  /** The post key that it carries, whoever wrote it. */
  postKey?: string;
  files?: FileRef[];
  code?: CodeLocation;
  /** The id of the review that it was submitted with. */
  review?: string;
}

export interface ThreadSnapshot {
  ref: ThreadRef;
  source: Source;
  kind: ThreadKind;
  title: string;
  /** An issue's description. Empty in chat, where the first message is a comment. */
  body: string;
  /** Who wrote the title and body. */
  author?: Person;
  url?: string;
  /** Chat threads are `todo` and `medium`. */
  state: ThreadState;
  priority: Priority;
  labels: string[];
  /** Anyone at all can read it, as in a public repository. */
  public: boolean;
  /** A direct message with the bot. */
  direct: boolean;
  files?: FileRef[];
  pull?: PullRequestHead;
  /** Left out where the event does not say. `readThread` gives both. */
  parent?: ThreadRef | null;
  blockedBy?: { ref: ThreadRef; state: ThreadState }[];
}

interface EventBase {
  thread: ThreadRef;
  /** The thread as the event shows it. With it, the bot need not call `readThread`. */
  snapshot?: ThreadSnapshot;
  /** Every earlier comment, where that is known without a call (a new thread has none). */
  history?: PlatformComment[];
}

/** The id of the comment event that stands for an issue's own body. */
export const BODY_COMMENT_ID = "body";

/** What happened on a platform. Any event may be emitted more than once, and must survive `JSON.stringify`. */
export type ConnectorEvent = EventBase &
  (
    | { type: "comment"; comment: PlatformComment }
    /** `editor` is left out where the platform does not say who edited. */
    | { type: "comment_edited"; comment: PlatformComment; editedAt: string; editor?: Person }
    | { type: "comment_deleted"; commentId: string }
    /** `name` is from an `agent:NAME` label; `null` means the bot's account, so the default agent. */
    | { type: "assigned" | "unassigned"; name: string | null; actor: Person; at: string }
    /** Its title, body, state, priority, labels or relations may have changed. */
    | { type: "thread_changed"; at: string; actor?: Person }
    | { type: "thread_deleted" }
    /** `name` is from a `review:NAME` label; `null` means the bot's account, so the default agent. */
    | { type: "review_requested"; name: string | null; actor: Person; at: string }
    /** A watched pull request's newest commit, checks or conflicts may have changed. */
    | { type: "pull_changed" }
    /** A button or a platform's stop signal. `id` is unique to the click; `action` is the button's. */
    | { type: "action"; id: string; action: string; actor: Person }
  );
