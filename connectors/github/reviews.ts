import { z } from "zod";
import type { ChangedFile, Verdict } from "../../core/protocol/pulls-api.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { Post } from "../connector.ts";
import type { PlatformComment } from "../events.ts";
import { type PlatformReview, type ReviewContent, withPlace } from "../pulls.ts";
import { parseAnswer } from "./api.ts";
import { fromInlineComment, fromReview, toPerson } from "./comments.ts";
import { isKind } from "./errors.ts";
import { commentBody } from "./format.ts";
import { locate, reviewId } from "./ids.ts";
import { createdSchema, type InlineComment, inlineCommentSchema, reviewSchema, text } from "./payloads.ts";
import type { Scope, Site } from "./site.ts";

const VERDICTS: Verdict[] = ["approved", "changes_requested", "dismissed"];

const fileSchema = z
  .object({ filename: z.string(), status: z.string(), patch: text })
  .transform(({ filename, ...file }): ChangedFile => ({ path: filename, ...file }));

export function readFiles({ api }: Site, thread: ThreadRef): Promise<ChangedFile[]> {
  const { repo, number } = locate(thread);
  return api.list(repo, `pulls/${number}/files`, fileSchema);
}

export async function readReviews({ api, scope: scopeOf }: Site, thread: ThreadRef): Promise<PlatformReview[]> {
  const { repo, number } = locate(thread);
  // A review's own list of comments leaves out their lines.
  const [scope, reviews, inline] = await Promise.all([
    scopeOf(repo),
    api.list(repo, `pulls/${number}/reviews`, reviewSchema),
    api.list(repo, `pulls/${number}/comments`, inlineCommentSchema),
  ]);
  const byReview = groupByReview(scope, inline);
  return reviews
    .filter(({ submitted_at }) => submitted_at)
    .map((review) => ({
      id: review.id,
      author: toPerson(scope, review.user),
      verdict: VERDICTS.find((verdict) => verdict === review.state.toLowerCase()) ?? "commented",
      comments: [fromReview(scope, thread, review) ?? [], byReview.get(review.id) ?? []].flat(),
    }));
}

/** Crewline knows its own review as one post, so a reply to any of its line comments is a reply to that. */
function groupByReview(scope: Scope, inline: InlineComment[]): Map<string, PlatformComment[]> {
  const ownPosts = new Map<string | undefined, string>();
  const byReview = new Map<string, PlatformComment[]>();
  for (const comment of inline.map((listed) => fromInlineComment(scope, listed))) {
    const { id, review, author, postKey, replyTo } = comment;
    if (!review) continue;
    if (author.own && postKey) ownPosts.set(id, reviewId(review));
    const siblings = byReview.get(review) ?? [];
    siblings.push({ ...comment, replyTo: ownPosts.get(replyTo) ?? replyTo });
    byReview.set(review, siblings);
  }
  return byReview;
}

/** GitHub refuses a whole review for one comment outside the diff, so such comments go into the summary. */
export async function sendReview(site: Site, post: Post, { commit, comments }: ReviewContent): Promise<string> {
  const { repo, number } = locate(post.thread);

  async function submit(onLines: ReviewContent["comments"]): Promise<string> {
    const elsewhere = comments.filter((comment) => !onLines.includes(comment)).map(withPlace);
    const review = {
      event: "COMMENT",
      commit_id: onLines.length > 0 ? commit : undefined,
      body: commentBody({ ...post, text: [post.text, ...elsewhere].join("\n\n") }),
      comments: onLines.map(({ path, line, startLine, body }) => ({
        ...{ path, line, side: "RIGHT", body: commentBody({ ...post, text: body }) },
        ...(startLine && { start_line: startLine, start_side: "RIGHT" }),
      })),
    };
    const answer = await site.api.write(repo, "POST", `pulls/${number}/reviews`, review, { thread: post.thread });
    return reviewId(parseAnswer(createdSchema, answer).id);
  }

  const files = comments.length > 0 ? await readFiles(site, post.thread) : [];
  const inDiff = comments.filter((comment) => isInDiff(comment, files));
  // A push may have changed the diff since.
  return submit(inDiff).catch((error) =>
    inDiff.length > 0 && isKind(error, "refused") ? submit([]) : Promise.reject(error),
  );
}

/** All of its lines must be in one hunk. */
function isInDiff({ path, line, startLine = line }: ReviewContent["comments"][number], files: ChangedFile[]): boolean {
  const patch = files.find((file) => file.path === path)?.patch ?? "";
  return [...patch.matchAll(/^@@ -\S+ \+(\d+)(?:,(\d+))? @@/gm)].some(
    ([, first, count = 1]) => startLine >= Number(first) && line < Number(first) + Number(count),
  );
}
