import { z } from "zod";
import { BOT_MENTION } from "../../core/mention-links.ts";
import type { ConnectorEvent, PlatformComment } from "../events.ts";
import { fromBody, fromComment, fromInlineComment, fromReview, toPerson } from "./comments.ts";
import { refOf, refOfUrl } from "./ids.ts";
import {
  commentSchema,
  type Issue,
  inlineCommentSchema,
  issueSchema,
  labelSchema,
  reviewSchema,
  userSchema,
} from "./payloads.ts";
import type { Scope } from "./site.ts";
import {
  about,
  assignmentEvents,
  bodyEvents,
  changedEvent,
  relationsEvent,
  reviewRequestEvents,
} from "./thread-events.ts";

const deliverySchema = z.looseObject({
  action: z.string().default(""),
  sender: userSchema,
  label: labelSchema.nullish(),
  assignee: userSchema,
  requested_reviewer: userSchema,
  changes: z.object({ body: z.object({ from: z.string().nullish() }).optional() }).nullish(),
});
type Delivery = z.infer<typeof deliverySchema>;

/** The events in a webhook of a configured repository. Throws a `ZodError` if it lacks a field that is needed. */
export function webhookEvents(scope: Scope, name: string, payload: unknown): ConnectorEvent[] {
  const delivery = deliverySchema.parse(payload);
  switch (name) {
    case "issues":
      return threadEvents(scope, delivery, issueSchema.parse(delivery.issue));
    case "pull_request":
      return threadEvents(scope, delivery, issueSchema.parse(delivery.pull_request));
    case "issue_comment": {
      const comment = commentSchema.parse(delivery.comment);
      const issue = issueSchema.parse(delivery.issue);
      return commentEvents(scope, delivery, issue, fromComment(scope, comment), comment.updated_at);
    }
    case "pull_request_review_comment": {
      const comment = inlineCommentSchema.parse(delivery.comment);
      const pull = issueSchema.parse(delivery.pull_request);
      return commentEvents(scope, delivery, pull, fromInlineComment(scope, comment), comment.updated_at);
    }
    case "pull_request_review": {
      const pull = issueSchema.parse(delivery.pull_request);
      const review = fromReview(scope, refOf(scope.repo, pull.number), reviewSchema.parse(delivery.review));
      return review ? commentEvents(scope, delivery, pull, review, pull.updated_at) : [];
    }
    case "sub_issues":
      return relationEvents(scope, delivery, issueSchema.parse(delivery.sub_issue));
    case "issue_dependencies":
      return relationEvents(scope, delivery, issueSchema.parse(delivery.blocked_issue));
    default:
      return [];
  }
}

function threadEvents(scope: Scope, delivery: Delivery, issue: Issue): ConnectorEvent[] {
  const { action, sender, label, assignee, requested_reviewer: reviewer, changes } = delivery;
  // A transferred issue has a new number in its new repository.
  if (action === "deleted" || action === "transferred")
    return [{ thread: refOf(scope.repo, issue.number), type: "thread_deleted" }];

  if (issue.comments === 0) scope.uncommented.set(refOf(scope.repo, issue.number), true);
  const change = { action, label, assignee, reviewer, actor: sender, at: issue.updated_at };
  const events = [
    ...assignmentEvents(scope, issue, change),
    ...reviewRequestEvents(scope, issue, change),
    changedEvent(scope, issue, sender),
  ];
  if (action === "opened") return [...bodyEvents(scope, issue).map((event) => ({ ...event, history: [] })), ...events];
  if (action !== "edited" || !changes?.body) return events;

  const [before, after] = [fromBody(scope, { ...issue, body: changes.body.from ?? "" }), fromBody(scope, issue)];
  const concernsBot = [before, after].some(({ body }) => body.includes(BOT_MENTION));
  return concernsBot ? [...commentEvents(scope, delivery, issue, after, issue.updated_at), ...events] : events;
}

function commentEvents(
  scope: Scope,
  { action, sender, changes }: Delivery,
  issue: Issue,
  comment: PlatformComment,
  editedAt: string,
): ConnectorEvent[] {
  if (action === "created" || action === "submitted") {
    // The payload's count has been seen to leave the new comment out, so 1 alone does not make this the first.
    const ownComments = scope.uncommented.delete(refOf(scope.repo, issue.number)) ? 1 : 0;
    return [{ ...about(scope, issue, ownComments), type: "comment", comment }];
  }
  if (action === "deleted") return [{ ...about(scope, issue), type: "comment_deleted", commentId: comment.id }];
  // Submitting a review also sends an edit that changes nothing.
  if (action !== "edited" || !changes?.body) return [];
  return [{ ...about(scope, issue), type: "comment_edited", comment, editedAt, editor: toPerson(scope, sender) }];
}

/** Both repositories of a relation are told. Only the issue's own reports it. */
function relationEvents(scope: Scope, { sender }: Delivery, issue: Issue): ConnectorEvent[] {
  if (refOfUrl(issue.url) !== refOf(scope.repo, issue.number)) return [];
  // A relation need not move the issue's `updated_at`.
  return [relationsEvent(scope, issue, new Date().toISOString(), sender)];
}
