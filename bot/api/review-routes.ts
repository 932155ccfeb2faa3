import { Hono } from "hono";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { PullDetailView } from "../../core/protocol/pulls-api.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { json } from "../../queue/sql.ts";
import { type Bot, inTransaction } from "../bot.ts";
import { MAX_COMMENT_BYTES } from "../mirror/comments.ts";
import { lockThread, type Thread } from "../mirror/threads.ts";
import { readLogEnds } from "../pulls/inspect.ts";
import { postReview } from "../pulls/post-review.ts";
import { pullReaderOf } from "../pulls/records.ts";
import { type ApiContext, type ApiEnv, bodyOf, refOf, runOnly, stillActing } from "./caller.ts";
import { readableThread, usableThread } from "./reach.ts";

const MAX_LINE_COMMENTS = 100;

const textSchema = z.string().max(MAX_COMMENT_BYTES / 16);
const lineSchema = z.number().int().min(1);

const commentSchema = z
  .strictObject({
    path: z
      .string()
      .trim()
      .regex(/^.{1,1000}$/, "must be a file's path in the repository"),
    line: lineSchema,
    startLine: lineSchema.optional(),
    body: textSchema.trim().default(""),
    suggestion: textSchema.optional(),
  })
  .refine(({ body, suggestion }) => body || suggestion !== undefined, "needs a body or a suggestion")
  .refine(({ line, startLine = line }) => startLine <= line, "startLine must not be after line")
  .transform(({ path, startLine, ...comment }) => ({
    ...comment,
    path: path.replace(/^\.\//, ""),
    startLine: startLine === comment.line ? undefined : startLine,
  }));

const reviewSchema = z.strictObject({
  body: textSchema.trim().min(1, "must sum the review up"),
  comments: z.array(commentSchema).max(MAX_LINE_COMMENTS).default([]),
});

export const reviewRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/pulls/:ref", async (context) => {
    const { bot } = context.var;
    const view = await viewPull(bot, await readableThread(context, await pullRefOf(context)));
    if (context.env.run) {
      await bot.db.sql`
        update runs set viewed_commits = viewed_commits || ${json({ [view.ref]: view.commit })}::jsonb
        where id = ${context.env.run.id}`;
    }
    return context.json(bot.redactor.redactJson(view));
  })
  .post("/pulls/:ref/review", async (context) => {
    const { bot } = context.var;
    const run = runOnly(context);
    const review = await bodyOf(context, reviewSchema);
    const { ref } = await usableThread(context, await pullRefOf(context));
    const [viewed] = await bot.db.sql<{ commit: string | null }>`
      select viewed_commits ->> ${ref}::text as commit from runs where id = ${run.id}`;
    const commit = viewed?.commit ?? (await pullReaderOf(bot, ref).status(ref)).commit;
    const created = await inTransaction(bot, async (tx) =>
      postReview(tx, await lockThread(tx, ref), await stillActing(tx, run), { ...review, commit }),
    );
    return context.json({ ref, created });
  });

/** The thread that was named, or else the newest pull request that an agent opened from it. */
async function pullRefOf(context: ApiContext): Promise<ThreadRef> {
  const { ref, kind } = await readableThread(context, refOf(context, context.req.param("ref")));
  if (kind === "pull_request") return ref;
  const [opened] = await context.var.bot.db.sql<{ ref: ThreadRef }>`
    select ref from pulls join threads on ref = thread where home = ${ref} order by created_at desc limit 1`;
  if (opened) return opened.ref;
  throw new UserError(`${ref} has no pull request. Name one, such as github:acme/shop#12.`, { status: 404 });
}

async function viewPull(bot: Bot, { ref, title, url, state, pull, source }: Thread): Promise<PullDetailView> {
  const reader = pullReaderOf(bot, ref);
  const [status, reviews, files] = await Promise.all([reader.status(ref), reader.reviews(ref), reader.files(ref)]);
  const logs = await readLogEnds(bot, ref, status.checks);
  return {
    ...{ ref, title, url, state, branch: pull?.branch ?? "", base: pull?.base ?? "" },
    commit: status.commit,
    conflicts: status.conflicts,
    checks: status.checks.map((check) => ({
      name: check.name,
      state: check.state,
      url: check.url,
      log: logs.get(check),
    })),
    reviews: await Promise.all(
      reviews.map(async ({ author, verdict, comments }) => ({
        author: author.name,
        trusted: author.own || (await bot.access(author, source)).trusted,
        verdict,
        comments: comments.map(({ body, code }) => ({ body, path: code?.path, line: code?.line })),
      })),
    ),
    files,
  };
}
