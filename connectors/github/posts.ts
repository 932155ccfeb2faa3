import type { ThreadRef } from "../../core/refs.ts";
import type { Post } from "../connector.ts";
import { BODY_COMMENT_ID } from "../events.ts";
import { shownOrRefused } from "../file-links.ts";
import { isPermanent } from "../platform-error.ts";
import { parseAnswer } from "./api.ts";
import { uploadMedia } from "./attachments.ts";
import { commentBody, splitMarker } from "./format.ts";
import { commentPath, inlineId, inlineRootOf, locate, reviewId } from "./ids.ts";
import { commentSchema, createdSchema, inlineCommentSchema, reviewSchema, toSeconds, type User } from "./payloads.ts";
import { sendReview } from "./reviews.ts";
import type { Site } from "./site.ts";

/** How far this machine's clock may be ahead of GitHub's without a post being overlooked. */
const CLOCK_MARGIN_MS = 3_600_000;

/** Answers an inline comment in its review thread, and anything else in the conversation. */
export async function sendPost(site: Site, post: Post): Promise<string> {
  if (post.review) return sendReview(site, post, post.review);
  const { api } = site;
  const { repo, number } = locate(post.thread);
  const write = { thread: post.thread, minor: post.kind === "status" };
  const shown = await Promise.all(
    (post.files ?? []).map((file) => shownOrRefused(file.name, uploadMedia(site, repo, file))),
  );
  const body = commentBody({ ...post, text: [post.text, ...shown].join("\n\n") });
  const create = async (path: string): Promise<string> =>
    parseAnswer(createdSchema, await api.write(repo, "POST", path, { body }, write)).id;

  const rootId = inlineRootOf(post.replyTo);
  if (rootId) {
    try {
      return inlineId(rootId, await create(`pulls/${number}/comments/${rootId}/replies`));
    } catch (error) {
      // The review thread is gone or takes no reply, and the answer should still arrive.
      if (!isPermanent(error)) throw error;
    }
  }
  return create(`issues/${number}/comments`);
}

export async function editPost({ api }: Site, id: string, post: Post): Promise<void> {
  const { repo, number } = locate(post.thread);
  await api.write(repo, "PATCH", commentPath(number, id), { body: commentBody(post) }, { minor: true });
}

export async function findPost(site: Site, post: Post): Promise<string | undefined> {
  const { repo, number } = locate(post.thread);
  const since = toSeconds(Date.parse(post.createdAt) - CLOCK_MARGIN_MS);
  const isIt = (comment: { user: User; body: string }): boolean => carriesKey(site, comment, post.key);

  if (post.review) {
    const found = (await site.api.list(repo, `pulls/${number}/reviews`, reviewSchema)).find(isIt);
    return found && reviewId(found.id);
  }
  if (inlineRootOf(post.replyTo)) {
    const inline = await site.api.list(repo, `pulls/${number}/comments`, inlineCommentSchema, { query: { since } });
    const found = inline.find(isIt);
    if (found) return inlineId(found.in_reply_to_id ?? found.id, found.id);
  }
  return (await site.api.list(repo, `issues/${number}/comments`, commentSchema, { query: { since } })).find(isIt)?.id;
}

/** Anyone can copy a marker, so the author must match too. */
export function carriesKey({ account }: Site, { user, body }: { user: User; body: string }, key: string): boolean {
  return user.login.toLowerCase() === account && splitMarker(body).postKey === key;
}

export async function acknowledge({ api }: Site, thread: ThreadRef, commentId = BODY_COMMENT_ID): Promise<void> {
  const { repo, number } = locate(thread);
  // The REST API has no reactions on reviews, so the pull request gets it.
  const path = commentPath(number, commentId.startsWith("review-") ? BODY_COMMENT_ID : commentId);
  await api.write(repo, "POST", `${path}/reactions`, { content: "eyes" }, { minor: true });
}
