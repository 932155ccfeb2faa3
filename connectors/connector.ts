import type { Logger } from "../core/log.ts";
import type { Platform, Source, ThreadRef } from "../core/refs.ts";
import type { Priority, ThreadState } from "../core/words.ts";
import type { ConnectorEvent, Person, PlatformComment, ThreadSnapshot } from "./events.ts";
import type { PullReader, ReviewContent, WatchedPull } from "./pulls.ts";

/** Every request to a platform gives up after this long. */
export const REQUEST_TIMEOUT_MS = 10_000;

/** The largest file that is fetched from a thread or attached to a post. */
export const MAX_FILE_BYTES: number = 25 * 2 ** 20;

/** One platform. Calls fail with a `PlatformError`, and never send a write twice by themselves. */
export interface Connector {
  platform: Platform;
  /** Whether `@name` in text can mean an agent. On GitHub it is a stranger's account. */
  bareNames: boolean;
  /** Checks the login. A wrong or missing credential is a `UserError` that names its variable. */
  connect(): Promise<void>;
  /** After `connect`, for `init` and `doctor`: looks at what the login may do. It changes nothing. */
  inspect(): Promise<LoginReport>;
  /**
   * Holds the socket and sweeps for missed events until `signal` aborts, outliving any fault.
   * One bot of a workspace listens at a time. `onReady` is called once nothing said later can be missed.
   */
  listen(signal: AbortSignal, onReady: () => void): Promise<void>;
  /** Answers `POST /webhooks/PLATFORM`. Unset when no signing secret is. */
  webhook?: (request: Request) => Promise<Response>;

  /** Whether this person may direct agents in that source. Fails rather than guess. The bot caches it. */
  access(person: Person, source: Source): Promise<Access>;
  readThread(thread: ThreadRef): Promise<ThreadSnapshot>;
  /** Oldest first. */
  readComments(thread: ThreadRef): Promise<PlatformComment[]>;
  /** Refuses any address that is not the platform's own. */
  download?(url: string): Promise<Uint8Array>;

  /** Turns Markdown with mention links into the texts of one or more posts, each of which fits. */
  format(markdown: string): string[];
  /** Gives the id that the comment has in events. */
  post(post: Post): Promise<string>;
  /** After an unknown outcome: the id of the bot's own post with this key, if the platform has it. */
  findPost(post: Post): Promise<string | undefined>;
  /** Unset where threads have no status messages. */
  status?: { minEditIntervalMs: number; edit(id: string, post: Post): Promise<void> };
  /** Set where any post can show `buttons`. `status.edit` then edits a notice too. */
  showsButtons?: true;
  /** Whether `post` takes `files`. */
  attaches: boolean;
  /** Where it takes only some: Markdown that shows the others, and those to post. Refuses the rest with a `UserError`. */
  embedFiles?(files: AttachedFile[]): { markdown: string; files: AttachedFile[] };
  /** Shows that a comment, or else the thread itself, was noticed. Safe to repeat. */
  acknowledge(thread: ThreadRef, commentId?: string): Promise<void>;
  /** Posts why nothing follows, but only where the platform still waits for an answer. Safe to repeat. */
  explainSilence?(post: Post): Promise<void>;

  /** Chat platforms: starts a thread in a channel with this post. Safe to repeat with the same key. */
  openThread?(source: Source, title: string, post: Omit<Post, "thread">): Promise<ThreadSnapshot>;
  tracker?: Tracker;
  codeHost?: CodeHost;
  pulls?: PullReader;
}

export interface LoginReport {
  account: string;
  /** What will not work, each with its fix. */
  gaps: string[];
}

export interface Access {
  trusted: boolean;
  name?: string;
  /** Slack groups and Discord roles, as `slack:S123` or `discord:456`. */
  groups?: string[];
}

export interface Post {
  /** A UUID that stays the same across attempts. */
  key: string;
  thread: ThreadRef;
  kind: "reply" | "notice" | "status";
  /** One of the texts that `format` gave. */
  text: string;
  /** Unset on Crewline's own notices. `avatar` is an emoji or an image's URL. */
  agent?: { name: string; avatar: string };
  /** The comment that this answers. */
  replyTo?: string;
  /** Shown where the platform has buttons. A click is an `action` event. An edit without them removes them. */
  buttons?: { label: string; action: string }[];
  files?: AttachedFile[];
  /** Only on a pull request. */
  review?: ReviewContent;
  /** ISO time before which it cannot have been sent. */
  createdAt: string;
}

export interface AttachedFile {
  name: string;
  base64: string;
}

export interface Tracker {
  list(source: Source, filter: { state?: ThreadState; label?: string; search?: string }): Promise<ThreadSnapshot[]>;
  /** `body` is Markdown with mention links. Safe to repeat with the same key, a UUID. */
  create(source: Source, issue: NewIssue): Promise<ThreadSnapshot>;
  /** `assignee` sets the one `agent:NAME` label; `null` removes it. */
  update(
    thread: ThreadRef,
    change: { state?: ThreadState; priority?: Priority; assignee?: string | null },
  ): Promise<ThreadSnapshot>;
  children(thread: ThreadRef): Promise<ThreadSnapshot[]>;
}

export interface NewIssue {
  key: string;
  title: string;
  body: string;
  state: ThreadState;
  priority: Priority;
  labels: string[];
  assignee?: string;
  parent?: ThreadRef;
  blockedBy: ThreadRef[];
}

export interface CodeHost {
  /** The source of a repository's URL in any usual spelling, if this connector serves it. */
  sourceOf(repoUrl: string): Source | undefined;
  /** The URL to clone a source from. */
  repoUrl(source: Source): Promise<string>;
  /** A fresh git login for that repository, as narrow as the platform allows. */
  credential(source: Source, access: "fetch" | "push"): Promise<{ username: string; password: string }>;
  /** Opens the branch's pull request, or updates the one that is open. `body` is Markdown with mention links. */
  openPullRequest(
    source: Source,
    pull: { branch: string; base: string; title: string; body: string; draft: boolean; closes?: ThreadRef },
  ): Promise<{ snapshot: ThreadSnapshot; created: boolean }>;
}

/** What the bot gives a connector. */
export interface ConnectorContext {
  env: Record<string, string | undefined>;
  log: Logger;
  /** Resolves once the event is stored or found irrelevant. Acknowledge or move a cursor only after that. */
  emit(event: ConnectorEvent): Promise<void>;
  /** Kept across restarts. */
  cursors: { get(key: string): Promise<string | undefined>; set(key: string, value: string): Promise<void> };
  /** ISO time of this connector's first start in the workspace. Nothing said before it is answered. */
  firstStartedAt: string;
  /** This platform's mirrored threads, most recently active first. */
  knownThreads(): Promise<{ ref: ThreadRef; source: Source; activeAt: string }[]>;
  /** The pull requests of a source for which to emit `pull_changed`. */
  watchedPulls(source: Source): Promise<WatchedPull[]>;
  /** Has a token that was obtained at run time redacted from everything that leaves. */
  addSecret(secret: string): void;
}
