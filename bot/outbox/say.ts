import { type Connector, MAX_FILE_BYTES, type Post } from "../../connectors/connector.ts";
import { replaceOutsideCode } from "../../connectors/markdown/inbound.ts";
import { mentionUrl, parseMentionUrl } from "../../core/mention-links.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { BY_CREWLINE, type Comment, findByKey, insertComment } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { code, own } from "../names.ts";
import { accountOn } from "../people.ts";

const MAX_INLINE_BYTES = 2 ** 20;
/** Past this many posts, a file is kinder to the thread. */
const MAX_PARTS = 80;
/** Sending a reaction would take the processor and the database from the run that it announces. */
const RUNS_HEAD_START_MS = 25;
const PREVIEW_LENGTH = 1500;

/** What the outbox stores of a post. */
export type PostContent = Pick<Post, "text" | "agent" | "buttons" | "files" | "review">;

export interface NoticeOptions extends Pick<Post, "buttons"> {
  replyTo?: number | null;
  run?: string;
  key?: string;
}

/** Says something in Crewline's own voice. A notice with a `key` is said once in its thread. */
export async function notice(
  tx: Tx,
  thread: Pick<Thread, "ref">,
  text: string,
  { replyTo, run, key, buttons }: NoticeOptions = {},
): Promise<Comment> {
  const said = key && (await findByKey(tx.sql, thread.ref, key));
  if (said) return said;
  const comment = await insertComment(tx, thread.ref, {
    ...BY_CREWLINE,
    trusted: true,
    body: tx.bot.redactor.redact(text),
    reply_to: replyTo,
    run,
    key,
  });
  queuePosts(tx, comment, withButtons(postsOf(tx, comment), buttons));
  return comment;
}

export function withButtons(posts: PostContent[], buttons: Post["buttons"]): PostContent[] {
  return posts.map((post, index) => (index === posts.length - 1 ? { ...post, buttons } : post));
}

/** Queues the posts that carry a comment of the mirror to its platform. */
export function publish(tx: Tx, comment: Comment, files: Post["files"] = []): void {
  queuePosts(tx, comment, postsOf(tx, comment, files));
}

/** None in a local thread. */
export function postsOf(tx: Pick<Tx, "bot" | "config">, comment: Comment, files: Post["files"] = []): PostContent[] {
  const connector = tx.bot.connectors.find(comment.thread);
  if (!connector) return [];
  const byAgent = comment.author_kind === "agent";
  const body = comment.author_kind === "person" ? `**${comment.author_name}** wrote:\n\n${comment.body}` : comment.body;
  const parts = partsOf(connector, comment.thread, forPlatform(tx, connector, body), files);
  return parts.map((part) => ({ ...part, agent: byAgent ? agentLook(tx, comment.author_name) : undefined }));
}

export function queuePosts(tx: Tx, comment: Comment, contents: PostContent[]): void {
  if (contents.length === 0) return;
  const byAgent = comment.author_kind === "agent";
  tx.write`
    insert into posts (thread, lane, kind, content, comment, reply_to, run)
    select ${comment.thread}, ${comment.thread}, ${byAgent ? "reply" : "notice"}, content, ${comment.id}, ${comment.reply_to}, ${comment.run}
    from jsonb_array_elements(${json(contents)}) content`;
  tx.afterCommit(() => tx.bot.outbox.kick(comment.thread));
}

/** Has a notice's buttons taken off its post. Once that is sent, the edit gets a lane of its own, to delay no reply. */
export async function removeButtons(tx: Tx, thread: ThreadRef, comment: number): Promise<void> {
  if (!tx.bot.connectors.find(thread)?.showsButtons) return;
  const edited = await tx.sql<{ lane: string }>`
    update posts set content = content - 'buttons', revision = revision + 1, state = 'pending',
      lane = case state when 'sent' then 'edit ' || id else lane end
    where thread = ${thread} and comment = ${comment} and content -> 'buttons' is not null and state <> 'refused'
    returning lane`;
  for (const { lane } of edited) tx.afterCommit(() => tx.bot.outbox.kick(lane));
}

/** Queues the reaction that shows a trigger was noticed: on a comment, or else on the thread. */
export function acknowledge(tx: Tx, thread: Thread, comment?: Comment): void {
  if (!tx.bot.connectors.find(thread.ref) || (comment && !comment.external_id)) return;
  const lane = `reactions ${thread.ref}`;
  tx.write`
    insert into posts (thread, lane, kind, content, reply_to) values (${thread.ref}, ${lane}, 'reaction', '{}', ${comment?.id})`;
  tx.afterCommit(() => setTimeout(tx.bot.outbox.kick, RUNS_HEAD_START_MS, lane).unref());
}

export function agentLook(tx: Pick<Tx, "config">, name: string): Post["agent"] {
  return { name, avatar: own(tx.config.agents, name)?.avatar ?? "🤖" };
}

/** Points member links at each person's account on this platform. */
export function forPlatform(tx: Pick<Tx, "config">, { platform }: Connector, markdown: string): string {
  if (!markdown.includes("mention://member/")) return markdown;
  return replaceOutsideCode(markdown, /mention:\/\/member\/[^\s)]+/g, ([url]) =>
    mentionUrl("member", accountOn(tx.config, parseMentionUrl(url)?.name ?? "", platform)),
  );
}

function partsOf(
  connector: Connector,
  thread: ThreadRef,
  markdown: string,
  files: NonNullable<Post["files"]>,
): PostContent[] {
  const bytes = Buffer.byteLength(markdown);
  let texts = bytes > MAX_INLINE_BYTES ? undefined : connector.format(markdown);
  const attachable = connector.attaches && bytes <= MAX_FILE_BYTES;
  const attached = [...files];
  if (!texts || (attachable && texts.length > MAX_PARTS)) {
    if (attachable) attached.push({ name: "reply.md", base64: Buffer.from(markdown).toString("base64") });
    const rest = attachable ? "is attached" : `is kept: ${code(`crewline thread show '${thread}'`)} prints it`;
    const start = markdown.slice(0, PREVIEW_LENGTH).toWellFormed();
    texts = connector.format(`This reply is too long to post. All of it ${rest}. It starts:\n\n${start}…`);
  }
  return texts.map((text, index, all) => ({
    text,
    ...(index === all.length - 1 && attached.length > 0 && { files: attached }),
  }));
}
