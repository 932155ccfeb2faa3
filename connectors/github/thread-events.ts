import { BOT_MENTION } from "../../core/mention-links.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { ConnectorEvent, PlatformComment, ThreadSnapshot } from "../events.ts";
import { fromBody, toPerson } from "./comments.ts";
import { refOf } from "./ids.ts";
import { agentOf, reviewerOf } from "./labels.ts";
import { type Issue, isPull, type User } from "./payloads.ts";
import type { Scope } from "./site.ts";
import { toSnapshot } from "./snapshots.ts";

// Webhooks and sweeps both make their events here, so that the two agree.

interface About {
  thread: ThreadRef;
  snapshot?: ThreadSnapshot;
  history?: PlatformComment[];
}

/** A change of assignees, reviewers or labels, in the words that webhooks and the list of issue events share. */
export interface Change {
  action: string;
  label?: string | null;
  assignee?: User | null;
  reviewer?: User | null;
  actor: User;
  at: string;
}

/** The thread of an event. `ownComments` is how many of the issue's comments the event itself accounts for. */
export function about(scope: Scope, issue: Issue, ownComments = 0): About {
  const snapshot = toSnapshot(scope, issue);
  if (isPull(issue)) return { thread: snapshot.ref, snapshot: snapshot.pull && snapshot };
  const history = issue.comments !== undefined && issue.comments <= ownComments ? [] : undefined;
  return { thread: snapshot.ref, snapshot, history };
}

export function changedEvent(scope: Scope, issue: Issue, actor?: User): ConnectorEvent {
  const at = issue.updated_at;
  return { ...about(scope, issue), type: "thread_changed", at, actor: actor && toPerson(scope, actor) };
}

/** No payload tells an issue's relations in full, so this has no snapshot. */
export function relationsEvent(scope: Scope, issue: Issue, at: string, actor: User): ConnectorEvent {
  return { thread: refOf(scope.repo, issue.number), type: "thread_changed", at, actor: toPerson(scope, actor) };
}

/** A description counts as a comment only if it mentions the bot; otherwise it would wake the assignee twice. */
export function bodyEvents(scope: Scope, issue: Issue): ConnectorEvent[] {
  const comment = fromBody(scope, issue);
  return comment.body.includes(BOT_MENTION) ? [{ ...about(scope, issue), type: "comment", comment }] : [];
}

/** An event if the change concerns the bot's account or an `agent:NAME` label. */
export function assignmentEvents(scope: Scope, issue: Issue, change: Change): ConnectorEvent[] {
  const isOwn = (user?: User | null): boolean => user?.login.toLowerCase() === scope.account;
  const byLabel = /^(?:un)?labeled$/.test(change.action);
  const byAccount = /^(?:un)?assigned$/.test(change.action) && isOwn(change.assignee);
  const name = byLabel ? agentOf(change.label ?? "") : byAccount ? null : undefined;
  if (name === undefined) return [];

  const type = change.action.startsWith("un") ? "unassigned" : "assigned";
  return [{ ...about(scope, issue), type, name, actor: toPerson(scope, change.actor), at: change.at }];
}

/** An event if the change asks the bot's account for a review or adds a `review:NAME` label, and that still stands. */
export function reviewRequestEvents(scope: Scope, issue: Issue, change: Change): ConnectorEvent[] {
  const { action, label, reviewer, actor, at } = change;
  const isOwn = (user?: User | null): boolean => user?.login.toLowerCase() === scope.account;
  const byAccount =
    action === "review_requested" && isOwn(reviewer) && issue.requested_reviewers?.some(isOwn) !== false;
  const byLabel = action === "labeled" && label && issue.labels.includes(label);
  const name = byLabel ? reviewerOf(label) : byAccount ? null : undefined;
  if (name === undefined || !isPull(issue)) return [];
  return [{ ...about(scope, issue), type: "review_requested", name, actor: toPerson(scope, actor), at }];
}

/** Whether the issue still carries that assignment. */
export function isAssigned(scope: Scope, issue: Issue, name: string | null): boolean {
  if (name === null) return issue.assignees?.some(({ login }) => login.toLowerCase() === scope.account) ?? false;
  return issue.labels.some((label) => agentOf(label)?.toLowerCase() === name.toLowerCase());
}
