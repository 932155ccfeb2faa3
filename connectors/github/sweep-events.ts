import type { ThreadRef } from "../../core/refs.ts";
import type { ConnectorEvent, PlatformComment } from "../events.ts";
import { fromComment, fromInlineComment, fromReview } from "./comments.ts";
import { locate, refOf, refOfUrl } from "./ids.ts";
import { type Issue, type IssueEvent, isPull } from "./payloads.ts";
import type { Readings } from "./repo-feeds.ts";
import type { Scope } from "./site.ts";
import {
  about,
  assignmentEvents,
  bodyEvents,
  changedEvent,
  isAssigned,
  relationsEvent,
  reviewRequestEvents,
} from "./thread-events.ts";

/** The events in what a sweep found, in the order in which they happened. Nothing from before `start` is new. */
export function sweepEvents(scope: Scope, found: Readings, start: string): ConnectorEvent[] {
  // Both lists show a pull request, but only the second with its head.
  const threads = new Map([...found.issues.items, ...found.pulls.items].map((issue) => [issue.number, issue]));
  const changed = [
    ...found.issues.fresh.filter(({ item }) => !(isPull(item) && threads.get(item.number)?.head)),
    ...found.pulls.fresh,
  ].map(({ item }) => item);

  function commentEvents(
    listedUnder: ThreadRef,
    comment: PlatformComment,
    editedAt: string,
    seenBefore: boolean,
  ): ConnectorEvent[] {
    const { number } = locate(listedUnder);
    const issue = threads.get(number);
    const where = issue ? about(scope, issue, 1) : { thread: refOf(scope.repo, number) };
    // Not only after the cursor: an inline comment is dated when it was drafted, perhaps long before it was submitted.
    const isNew = comment.createdAt >= start;
    const events: ConnectorEvent[] = isNew && !seenBefore ? [{ ...where, type: "comment", comment }] : [];
    if (seenBefore || editedAt > comment.createdAt)
      events.push({ ...where, type: "comment_edited", comment, editedAt });
    return events;
  }

  const events = [
    ...changed.flatMap((issue) => (issue.created_at >= start ? bodyEvents(scope, issue) : [])),
    ...found.issueEvents.fresh.flatMap(({ item }) => fromIssueEvent(scope, item, threads)),
    ...found.reviews.fresh.flatMap(({ item: { pull, review } }): ConnectorEvent[] => {
      const comment = fromReview(scope, refOf(scope.repo, pull.number), review);
      return comment ? [{ ...about(scope, pull), type: "comment", comment }] : [];
    }),
    ...found.comments.fresh.flatMap(({ item, seenBefore }) =>
      commentEvents(refOfUrl(item.issue_url), fromComment(scope, item), item.updated_at, seenBefore),
    ),
    ...found.inlineComments.fresh.flatMap(({ item, seenBefore }) =>
      commentEvents(refOfUrl(item.pull_request_url), fromInlineComment(scope, item), item.updated_at, seenBefore),
    ),
    ...changed.map((issue) => changedEvent(scope, issue)),
  ];
  return events.sort((a, b) => Date.parse(timeOf(a)) - Date.parse(timeOf(b)));
}

function fromIssueEvent(scope: Scope, record: IssueEvent, threads: Map<number, Issue>): ConnectorEvent[] {
  if (!record.issue) return [];
  const issue = threads.get(record.issue.number) ?? record.issue;
  const { event: action, label, assignee, requested_reviewer: reviewer, created_at: at } = record;
  // On an assignment, `actor` can be the assignee.
  const actor = record.assigner ?? record.review_requester ?? record.actor;
  if (/^(?:parent_issue|blocked_by)_/.test(action)) return [relationsEvent(scope, issue, at, actor)];
  const change = { action, label, assignee, reviewer, actor, at };
  // An assignment that has been taken back must not start a run.
  const assignments = assignmentEvents(scope, issue, change).filter(
    (event) => event.type !== "assigned" || isAssigned(scope, issue, event.name),
  );
  return [...assignments, ...reviewRequestEvents(scope, issue, change)];
}

function timeOf(event: ConnectorEvent): string {
  if (event.type === "comment") return event.comment.createdAt;
  if (event.type === "comment_edited") return event.editedAt;
  return "at" in event ? event.at : "";
}
