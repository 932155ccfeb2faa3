import type { ThreadSnapshot } from "../../connectors/events.ts";
import { UserError } from "../../core/errors.ts";
import type { FileRef, PullRequestHead } from "../../core/protocol/claim.ts";
import type { Source, ThreadRef } from "../../core/refs.ts";
import { isClosed, type Priority, type ThreadKind, type ThreadState } from "../../core/words.ts";
import { lockQueueKey } from "../../queue/enqueue.ts";
import { json, only, type Sql } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { code } from "../names.ts";

/** `migrations/` says what each column means. */
export interface Thread {
  ref: ThreadRef;
  queue_key: string;
  source: Source;
  kind: ThreadKind;
  title: string;
  body: string;
  trusted: boolean;
  url: string | null;
  state: ThreadState;
  priority: Priority;
  labels: string[];
  public: boolean;
  direct: boolean;
  files: FileRef[];
  pull: PullRequestHead | null;
  involved: boolean;
  muted: boolean;
  refused: boolean;
  project: string | null;
  assignee: string | null;
  assignment_waits: boolean;
  assigned_at: Date | null;
  self_assigned_at: Date | null;
  request: string | null;
  parent: ThreadRef | null;
  stage: number | null;
  created_by_run: string | null;
  reported: boolean;
}

export async function findThread(sql: Sql, ref: ThreadRef): Promise<Thread | undefined> {
  return (await sql<Thread>`select * from threads where ref = ${ref}`)[0];
}

export function childrenOf(sql: Sql, ref: ThreadRef): Promise<Thread[]> {
  return sql<Thread>`select * from threads where parent = ${ref} order by stage, created_at`;
}

/** Takes a thread's lock, whether or not it is mirrored yet, and reads it as it then is. */
export async function lockThreadIfAny(tx: Tx, ref: ThreadRef): Promise<Thread | undefined> {
  lockQueueKey(tx, ref);
  const thread = await findThread(tx.sql, ref);
  if (!thread || thread.queue_key === ref) return thread;
  lockQueueKey(tx, thread.queue_key);
  return findThread(tx.sql, ref);
}

export async function lockThread(tx: Tx, ref: ThreadRef): Promise<Thread> {
  const thread = await lockThreadIfAny(tx, ref);
  if (!thread) throw noSuchThread(ref);
  return thread;
}

export function noSuchThread(ref: ThreadRef): UserError {
  return new UserError(`There is no thread ${ref}. "crewline runs" shows the threads in use.`, { status: 404 });
}

/** A thread's ref in Markdown, as a link where it has one. */
export function linkTo({ ref, url }: Pick<Thread, "ref" | "url">): string {
  return url ? `[${ref}](${url})` : code(ref);
}

/** What the mirror holds of a thread that it has just met. */
export function newThread(snapshot: ThreadSnapshot, known: Partial<Thread>): Thread {
  const { author: _author, blockedBy: _blockedBy, ...shown } = snapshot;
  return {
    ...shown,
    queue_key: snapshot.ref,
    url: snapshot.url ?? null,
    files: snapshot.files ?? [],
    pull: snapshot.pull ?? null,
    parent: snapshot.parent ?? null,
    trusted: false,
    involved: false,
    muted: false,
    refused: false,
    project: null,
    assignee: null,
    assignment_waits: false,
    assigned_at: null,
    self_assigned_at: null,
    request: null,
    stage: null,
    created_by_run: null,
    // What closed before Crewline met it is no news.
    reported: isClosed(snapshot.state),
    ...known,
  };
}

/** Writes a thread whose lock is held. */
export async function saveThread(tx: Tx, thread: Thread): Promise<Thread> {
  tx.signal("thread", thread.ref);
  const now = new Date();
  const row = { ...thread, created_at: now, active_at: now, closed_at: isClosed(thread.state) ? now : null };
  return only(
    await tx.sql<Thread>`
      insert into threads select * from jsonb_populate_record(null::threads, ${json(row)})
      on conflict (ref) do update set
        (queue_key, kind, title, body, trusted, url, state, priority, labels, public, files, pull, involved, muted, refused,
          project, assignee, assignment_waits, assigned_at, self_assigned_at, request, parent, stage, created_by_run,
          reported, closed_at) =
        (excluded.queue_key, excluded.kind, excluded.title, excluded.body, excluded.trusted, excluded.url, excluded.state,
          excluded.priority, excluded.labels, excluded.public, excluded.files, excluded.pull, excluded.involved,
          excluded.muted, excluded.refused, excluded.project, excluded.assignee, excluded.assignment_waits,
          excluded.assigned_at, excluded.self_assigned_at, excluded.request, excluded.parent, excluded.stage,
          excluded.created_by_run, excluded.reported,
          case when excluded.closed_at is not null then coalesce(threads.closed_at, excluded.closed_at) end)
      returning *`,
  );
}
