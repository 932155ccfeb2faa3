import type { Post } from "../../connectors/connector.ts";
import type { RoutedView } from "../../core/protocol/api.ts";
import type { Delegator, Run, StoredWake } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import { fileMentions } from "../inbox/news.ts";
import { type Comment, insertComment } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { agentFor, own } from "../names.ts";
import { type PostContent, publish, queuePosts } from "../outbox/say.ts";
import { readAddressing } from "./addressing.ts";
import { dispatch } from "./dispatch.ts";
import { loadRequest, type Request } from "./requests.ts";
import { route, type Target } from "./route.ts";

/** A run as the author of what it does: it answers under its newest wake, and counts against that one's request. */
export interface Acting {
  run: Run;
  request: Request;
  replyTo: number | null;
  /** The leaders who wait for this run, outermost first. */
  delegators: Delegator[];
}

export async function actingAs(tx: Tx, run: Run, delivered: StoredWake[]): Promise<Acting> {
  const newest = delivered.at(-1);
  if (!newest) throw new Error(`Run ${run.id} has no wakes.`);
  return {
    run,
    request: await loadRequest(tx.sql, newest.request),
    replyTo: newest.comment,
    delegators: delivered.findLast((wake) => wake.delegators.length > 0)?.delegators ?? [],
  };
}

/**
 * Records an agent's comment, queues its post and routes it, without waiting for the platform.
 * A `final` comment wakes nobody whom the run has woken already, and leaves its delegator to the run's report.
 */
export async function commentAsAgent(
  tx: Tx,
  thread: Thread,
  acting: Acting,
  text: string,
  {
    final = false,
    files,
    key,
    posts,
  }: { final?: boolean; files?: Post["files"]; key?: string; posts?: PostContent[] } = {},
): Promise<{ comment: Comment; routed: RoutedView }> {
  const { run, request } = acting;
  const home = thread.ref === run.thread;
  const { assignee, muted, direct } = thread;
  const delegators = home ? acting.delegators : [];
  const body = tx.bot.redactor.redact(text);
  const comment = await insertComment(tx, thread.ref, {
    author_kind: "agent",
    author_id: run.agent,
    author_name: run.agent,
    trusted: true,
    body,
    key,
    run: run.id,
    reply_to: home ? acting.replyTo : null,
  });
  if (posts) queuePosts(tx, comment, posts);
  else publish(tx, comment, files);
  await fileMentions(tx, thread, comment);

  const roster = run.squad ? (own(tx.config.squads, run.squad)?.members.map(({ name }) => name) ?? []) : [];
  const addressing = readAddressing(body, tx.config, { by: "agent", roster });
  const delegator = delegators.at(-1)?.squad;
  const chosen = route(
    addressing,
    { assignee, muted, direct, run: { agent: run.agent, delegator, standIns: request.stand_ins } },
    tx.config,
  );
  const leader = delegator && agentFor(tx.config, delegator, request.stand_ins);

  const withDelegators = (target: Target): Target & { delegators: Delegator[] } => {
    // Going back up to the leader closes this delegation; going on to another agent passes it along.
    if (leader && target.agent === leader.agent) return { ...target, ...leader, delegators: delegators.slice(0, -1) };
    const delegates = run.squad && target.cause === "mention";
    return {
      ...target,
      delegators: delegates ? [...delegators, { squad: run.squad ?? "", comment: comment.id }] : delegators,
    };
  };
  let targets = chosen.targets.map(withDelegators);
  let { reason } = chosen;
  if (final && targets.length > 0) {
    const woken = await tx.sql<{
      agent: string;
    }>`select agent from wakes where by_run = ${run.id} and thread = ${thread.ref}`;
    const reports = (target: Target): boolean => target.cause === "report" && delegator !== undefined;
    if (targets.some(reports)) reason = "It is a report, which its leader gets together with the other members'.";
    targets = targets.filter((target) => !reports(target) && !woken.some(({ agent }) => agent === target.agent));
  }
  const trigger = { author: run.agent, comment: comment.id, request, byRun: run.id };
  return { comment, routed: await dispatch(tx, thread, { ...chosen, reason, targets }, trigger) };
}
