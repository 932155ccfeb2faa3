import type { PlatformComment } from "../../connectors/events.ts";
import type { CodeLocation, FileRef } from "../../core/protocol/claim.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { AuthorKind } from "../../core/words.ts";
import { json, only, type Sql } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";

export const MAX_COMMENT_BYTES: number = 2 ** 20;

/** `migrations/` says what each column means. */
export interface Comment {
  id: number;
  thread: ThreadRef;
  external_id: string | null;
  key: string | null;
  author_kind: AuthorKind;
  author_id: string;
  author_name: string;
  trusted: boolean;
  body: string;
  files: FileRef[];
  code: CodeLocation | null;
  reply_to: number | null;
  run: string | null;
  addressed: string | null;
  routed: boolean;
  deleted: boolean;
  created_at: Date;
  edited_at: Date | null;
}

export type NewComment = Pick<Comment, "author_kind" | "author_id" | "author_name" | "trusted" | "body"> &
  Partial<Pick<Comment, "external_id" | "key" | "files" | "code" | "reply_to" | "run" | "routed" | "created_at">>;

export const BY_CREWLINE = { author_kind: "system", author_id: "crewline", author_name: "Crewline" } as const;

export async function insertComment(tx: Tx, thread: ThreadRef, comment: NewComment): Promise<Comment> {
  return only(await insertComments(tx, thread, [comment]));
}

/** In the order given. A comment whose `external_id` is there already is left out. */
export function insertComments(tx: Tx, thread: ThreadRef, comments: NewComment[]): Promise<Comment[]> {
  tx.signal("thread", thread);
  return tx.sql<Comment>`
    with touched as (update threads set active_at = now() where ref = ${thread})
    insert into comments (thread, external_id, key, author_kind, author_id, author_name, trusted, body, files, code, reply_to,
      run, routed, created_at)
    select ${thread}, external_id, key, author_kind, author_id, author_name, trusted, body, coalesce(files, '[]'), code,
      reply_to, run, coalesce(routed, true), coalesce(created_at, now())
    from jsonb_populate_recordset(null::comments, ${json(comments)})
    on conflict (thread, external_id) do nothing
    returning *`;
}

export function fromPlatform(comment: PlatformComment, author: { trusted: boolean; name?: string }): NewComment {
  return {
    external_id: comment.id,
    author_kind: "person",
    author_id: comment.author.id,
    author_name: author.name ?? comment.author.name,
    trusted: author.trusted,
    body: comment.body,
    files: comment.files,
    code: comment.code,
    created_at: new Date(comment.createdAt),
  };
}

export async function findByKey(sql: Sql, thread: ThreadRef, key: string): Promise<Comment | undefined> {
  return (await sql<Comment>`select * from comments where thread = ${thread} and key = ${key}`)[0];
}

/** The comment that has this id on the platform, or of which the post with this id is a part. */
export async function findByExternalId(sql: Sql, thread: ThreadRef, externalId: string): Promise<Comment | undefined> {
  const [comment] = await sql<Comment>`
    select * from comments where id = coalesce(
      (select id from comments where thread = ${thread} and external_id = ${externalId}),
      (select max(comment) from posts where thread = ${thread} and external_id = ${externalId}))`;
  return comment;
}
