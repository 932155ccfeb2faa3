import { Hono } from "hono";
import { z } from "zod";
import { MAX_FILE_BYTES } from "../../connectors/connector.ts";
import { localThread, OPERATOR } from "../../connectors/local/local-threads.ts";
import { UserError } from "../../core/errors.ts";
import type { RoutedView } from "../../core/protocol/api.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { PRIORITIES } from "../../core/words.ts";
import { inTransaction, type Tx } from "../bot.ts";
import { type Comment, findByKey, insertComment, MAX_COMMENT_BYTES } from "../mirror/comments.ts";
import { lockThreadIfAny, newThread, saveThread, type Thread } from "../mirror/threads.ts";
import { publish } from "../outbox/say.ts";
import { commentAsAgent } from "../routing/agent-comment.ts";
import { routePersonComment } from "../routing/person-comment.ts";
import { type ApiEnv, bodyOf, refOf, stillActing } from "./caller.ts";
import { usableThread } from "./reach.ts";

const commentSchema = z.strictObject({
  thread: z.string().optional(),
  // What is too long in any case is refused below, without the cost of tidying it.
  body: z
    .string()
    .transform((body) =>
      body.length > 2 * MAX_COMMENT_BYTES ? body : body.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n"),
    ),
  priority: z.string().trim().toLowerCase().pipe(z.enum(PRIORITIES)).optional(),
  key: z.string().min(1).max(256).optional(),
  replyTo: z.coerce.number<string | number>("must be a comment's id").int().positive().optional(),
  files: z
    .array(z.strictObject({ name: z.string().min(1).max(255), base64: z.string() }))
    .max(10)
    .default([]),
});
type NewComment = z.output<typeof commentSchema>;

export const commentRoutes: Hono<ApiEnv> = new Hono<ApiEnv>().post("/comments", async (context) => {
  const { bot } = context.var;
  const { run } = context.env;
  const given = await bodyOf(context, commentSchema);
  const ref = refOf(context, given.thread);
  if (run || !ref.startsWith("local:")) await usableThread(context, ref);
  const connector = bot.connectors.find(ref);
  assertAcceptable(given, ref, Boolean(connector?.attaches || connector?.embedFiles));
  const redacted = given.files.map(({ name, base64 }) => ({
    name: bot.redactor.redact(name),
    base64: redactFile(bot.redactor.redact, base64),
  }));
  const { markdown = "", files = redacted } = connector?.embedFiles?.(redacted) ?? {};
  const body = given.body + markdown;
  const key = given.key && `${run?.id ?? "operator"} ${given.key}`;

  const { comment, routed } = await inTransaction(bot, async (tx) => {
    const stored = await lockThreadIfAny(tx, ref);
    const repeated = key && stored && (await findByKey(tx.sql, ref, key));
    if (repeated) return { comment: repeated, routed: await decisionOn(tx, repeated) };
    if (run && stored) return commentAsAgent(tx, stored, await stillActing(tx, run), body, { files, key });
    return commentAsOperator(tx, await withPriority(tx, stored, ref, given), { ...given, body, files, key });
  });
  return context.json({ id: String(comment.id), ...routed }, 201);
});

function assertAcceptable({ body, files }: NewComment, ref: ThreadRef, attaches: boolean): void {
  if (body.trim() === "") throw new UserError("The comment is empty.");
  if (Buffer.byteLength(body) > MAX_COMMENT_BYTES) {
    throw new UserError(`A comment can have at most ${MAX_COMMENT_BYTES / 2 ** 20} MiB. Put the rest in a file.`, {
      status: 413,
    });
  }
  if (files.length > 0 && !attaches)
    throw new UserError(`Files cannot be attached in ${ref}. Put the text in the comment.`);
  const large = files.find(({ base64 }) => Buffer.byteLength(base64, "base64") > MAX_FILE_BYTES);
  if (large) throw new UserError(`${large.name} is over ${MAX_FILE_BYTES / 2 ** 20} MiB.`, { status: 413 });
}

/** Latin-1 maps bytes to characters one to one, so a file without secrets comes through unchanged. */
function redactFile(redact: (text: string) => string, base64: string): string {
  return Buffer.from(redact(Buffer.from(base64, "base64").toString("latin1")), "latin1").toString("base64");
}

/** A local chat thread takes each message's priority, so that the hand-offs which follow have it too. */
async function withPriority(tx: Tx, stored: Thread | undefined, ref: ThreadRef, given: NewComment): Promise<Thread> {
  const thread = stored ?? newThread(localThread(ref), { involved: true, trusted: true });
  const priority = given.priority ?? (thread.source === "local" && thread.kind === "chat" ? "medium" : thread.priority);
  if (thread.source !== "local" || (stored && priority === stored.priority)) return { ...thread, priority };
  return saveThread(tx, { ...thread, priority });
}

async function commentAsOperator(
  tx: Tx,
  thread: Thread,
  given: NewComment,
): Promise<{ comment: Comment; routed: RoutedView }> {
  const { body, key, replyTo, files } = given;
  if (replyTo && (await tx.sql`select from comments where id = ${replyTo} and thread = ${thread.ref}`).length === 0) {
    throw new UserError(`There is no comment ${replyTo} in ${thread.ref}. "crewline thread show" gives the ids.`);
  }
  const author = { author_kind: "person", author_id: OPERATOR.id, author_name: OPERATOR.name, trusted: true } as const;
  const comment = await insertComment(tx, thread.ref, { ...author, body, key, reply_to: replyTo });
  publish(tx, { ...comment, body: tx.bot.redactor.redact(body) }, files);
  return { comment, routed: await routePersonComment(tx, thread, comment, OPERATOR) };
}

async function decisionOn(tx: Tx, { id, thread }: Comment): Promise<RoutedView> {
  const [decision] = await tx.sql<RoutedView>`
    select thread, request, reason, targets from decisions where thread = ${thread} and comment = ${id} order by id limit 1`;
  return decision ?? { thread, request: null, reason: "It was sent before.", targets: [] };
}
