import { idOf, type Source, type ThreadRef } from "../../core/refs.ts";
import { BODY_COMMENT_ID } from "../events.ts";

/** A repository as `owner/name`, in lower case. */
export type Repo = string;

export function sourceOf(repo: Repo): Source {
  return `github:${repo}`;
}

export function refOf(repo: Repo, number: number | string): ThreadRef {
  return `github:${repo}#${number}`;
}

export function locate(thread: ThreadRef): { repo: Repo; number: number } {
  const [repo = "", number] = idOf(thread).split("#");
  return { repo, number: Number(number) };
}

/** The thread that an API URL of an issue or pull request names. */
export function refOfUrl(url: string): ThreadRef {
  const [owner, name, , number = ""] = url.toLowerCase().split("/").slice(-4);
  return refOf(`${owner}/${name}`, number);
}

// GitHub numbers its three kinds of comment separately. A conversation comment keeps its bare number.

export function reviewId(id: string): string {
  return `review-${id}`;
}

/** Carries the review thread's first comment too, since GitHub takes replies only under that one. */
export function inlineId(rootId: string, id: string): string {
  return id === rootId ? `inline-${id}` : `inline-${rootId}-${id}`;
}

export function inlineRootOf(commentId: string | undefined): string | undefined {
  return commentId?.match(/^inline-(\d+)/)?.[1];
}

/** Where the API keeps a comment, below its repository. */
export function commentPath(number: number, commentId: string): string {
  if (commentId === BODY_COMMENT_ID) return `issues/${number}`;
  const parts = commentId.split("-");
  if (parts[0] === "review") return `pulls/${number}/reviews/${parts.at(-1)}`;
  return `${parts[0] === "inline" ? "pulls" : "issues"}/comments/${parts.at(-1)}`;
}
