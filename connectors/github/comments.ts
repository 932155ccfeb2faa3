import type { ThreadRef } from "../../core/refs.ts";
import { BODY_COMMENT_ID, type Person, type PlatformComment } from "../events.ts";
import { filesIn } from "./files.ts";
import { linkMentions, splitMarker } from "./format.ts";
import { inlineId, refOf, refOfUrl, reviewId } from "./ids.ts";
import type { Comment, InlineComment, Issue, Review, User } from "./payloads.ts";
import type { Scope } from "./site.ts";

export function toPerson({ account }: Scope, user: User): Person {
  const login = user.login.toLowerCase();
  const bot = user.type === "Bot" || login.endsWith("[bot]");
  return { id: `github:${login}`, name: user.login, bot, own: login === account };
}

export function fromComment(scope: Scope, comment: Comment): PlatformComment {
  return toComment(scope, refOfUrl(comment.issue_url), comment);
}

export function fromInlineComment(scope: Scope, comment: InlineComment): PlatformComment {
  const rootId = comment.in_reply_to_id ?? comment.id;
  return {
    ...toComment(scope, refOfUrl(comment.pull_request_url), { ...comment, id: inlineId(rootId, comment.id) }),
    replyTo: comment.in_reply_to_id ? inlineId(rootId, rootId) : undefined,
    review: comment.pull_request_review_id ?? undefined,
    // `line` is null once later commits have changed that line.
    code: { path: comment.path, line: comment.line ?? comment.original_line ?? undefined, hunk: comment.diff_hunk },
  };
}

/** Nothing for a draft, or for the empty review that GitHub wraps around each lone inline comment. */
export function fromReview(scope: Scope, thread: ThreadRef, review: Review): PlatformComment | undefined {
  if (!review.submitted_at || !review.body.trim()) return undefined;
  const summary = toComment(scope, thread, { ...review, id: reviewId(review.id), created_at: review.submitted_at });
  return { ...summary, review: review.id };
}

export function fromBody(scope: Scope, issue: Issue): PlatformComment {
  return toComment(scope, refOf(scope.repo, issue.number), { ...issue, id: BODY_COMMENT_ID });
}

type Written = Pick<Comment, "id" | "body" | "user" | "created_at">;

function toComment(scope: Scope, thread: ThreadRef, { id, body, user, created_at }: Written): PlatformComment {
  const { text, postKey } = splitMarker(body);
  return {
    id,
    author: toPerson(scope, user),
    body: linkMentions(text, scope.account),
    createdAt: created_at,
    postKey,
    files: filesIn(text, scope.hosts, { thread, commentId: id }),
  };
}
