import { BODY_COMMENT_ID } from "../../connectors/events.ts";
import type { CommentView, IssueView, RunView, ThreadView } from "../../core/protocol/api.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { Run } from "../../queue/rows.ts";
import type { Sql } from "../../queue/sql.ts";
import type { Bot } from "../bot.ts";
import { loadCapacity, waitingReason } from "../hosts/capacity.ts";
import { readHistory } from "../mirror/backfill.ts";
import type { Comment, NewComment } from "../mirror/comments.ts";
import { childrenOf, type Thread } from "../mirror/threads.ts";
import { mayRead } from "./reach.ts";

export function issueView({ ref, title, state, assignee, priority, labels, url }: Thread): IssueView {
  return { ref, title, state, assignee, priority, labels, url };
}

/** `reader` is the thread of the run that asks. */
export async function threadView(
  bot: Bot,
  thread: Thread,
  { after = 0, reader }: { after?: number; reader?: Thread } = {},
): Promise<ThreadView> {
  const { sql } = bot.db;
  const [blockers, children, comments] = await Promise.all([
    sql<{ blocker: string }>`select blocker from blockers where thread = ${thread.ref} order by blocker`,
    childrenOf(sql, thread.ref),
    thread.involved ? commentViews(sql, thread.ref, after) : unmirroredComments(bot, thread),
  ]);
  return {
    ...issueView(thread),
    body: thread.body,
    trusted: thread.trusted,
    parent: thread.parent,
    stage: thread.stage,
    blockedBy: blockers.map(({ blocker }) => blocker),
    children: children
      .filter((child) => mayRead(reader, child))
      .map((child) => ({ ...issueView(child), stage: child.stage })),
    comments,
  };
}

export async function commentViews(sql: Sql, thread: ThreadRef, after: number): Promise<CommentView[]> {
  const comments = await sql<Comment>`
    select id, author_kind, author_name, body, trusted, reply_to, created_at from comments
    where thread = ${thread} and id > ${after} and not deleted and external_id is distinct from ${BODY_COMMENT_ID} order by id`;
  return comments.map((comment) => commentView(comment, comment.id, comment.reply_to));
}

async function unmirroredComments(bot: Bot, thread: Thread): Promise<CommentView[]> {
  const history = await readHistory(bot, thread);
  return history.map((comment) => commentView(comment, comment.external_id, comment.repliesTo));
}

function commentView(comment: NewComment, id: unknown, replyTo: string | number | null | undefined): CommentView {
  return {
    id: String(id),
    author: { kind: comment.author_kind, name: comment.author_name },
    body: comment.body,
    trusted: comment.trusted,
    replyTo: replyTo ? String(replyTo) : null,
    at: (comment.created_at ?? new Date()).toISOString(),
  };
}

export async function runViews(bot: Bot, runs: Run[]): Promise<RunView[]> {
  if (runs.length === 0) return [];
  const capacity = await loadCapacity(bot.db.sql);
  const refused = await bot.db.sql<{ run: string; body: string; error: string }>`
    select run, content ->> 'text' as body, error from posts
    where run = any(${runs.map(({ id }) => id)}::uuid[]) and state = 'refused' and kind <> 'status'
      and external_id is null
    order by id`;
  return runs.map((run) => {
    const usage = {
      input: run.input_tokens,
      output: run.output_tokens,
      cacheRead: run.cache_read_tokens,
      cacheWrite: run.cache_write_tokens,
    };
    const used = Object.values(usage).some(Boolean) || run.cost_usd !== null;
    return {
      id: run.id,
      thread: run.thread,
      agent: run.agent,
      state: run.state,
      role: run.squad ? "leader" : "worker",
      priority: run.priority,
      attempt: run.attempt,
      error: run.error,
      takenOverBy: run.taken_over_by,
      waiting: waitingReason(run, capacity, bot.config.current) ?? null,
      host: capacity.hosts.find(({ info }) => info.id === run.host)?.info.name ?? null,
      activity: run.activity,
      usage: used ? { ...usage, costUsd: run.cost_usd ?? undefined } : null,
      refusedPosts: refused.filter((post) => post.run === run.id).map(({ body, error }) => ({ body, error })),
      createdAt: run.created_at.toISOString(),
      startedAt: run.started_at?.toISOString() ?? null,
      endedAt: run.ended_at?.toISOString() ?? null,
    };
  });
}
