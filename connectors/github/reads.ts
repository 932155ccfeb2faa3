import { z } from "zod";
import { idOf, type Source, type ThreadRef } from "../../core/refs.ts";
import type { Access } from "../connector.ts";
import type { Person, PlatformComment, ThreadSnapshot } from "../events.ts";
import { PlatformError } from "../platform-error.ts";
import { fromComment, fromInlineComment, fromReview } from "./comments.ts";
import { unlessMissing } from "./errors.ts";
import { locate, type Repo, refOfUrl } from "./ids.ts";
import {
  commentSchema,
  type Issue,
  inlineCommentSchema,
  isPull,
  issueSchema,
  repositorySchema,
  reviewSchema,
} from "./payloads.ts";
import type { Site } from "./site.ts";
import { stateOf, toSnapshot } from "./snapshots.ts";

const permissionSchema = z.object({ permission: z.string(), role_name: z.string().nullish() });
const WRITE_ROLES = ["admin", "maintain", "write"];

export async function readAccess({ api }: Site, person: Person, source: Source): Promise<Access> {
  // Apps are no collaborators. `trusted_bots` is how one is let in.
  if (person.id.endsWith("[bot]")) return { trusted: false };
  const repo = idOf(source);
  const path = `collaborators/${encodeURIComponent(idOf(person.id))}/permission`;
  const found = await unlessMissing(api.get(repo, path, permissionSchema));
  if (found) return { trusted: WRITE_ROLES.some((role) => role === found.permission || role === found.role_name) };
  // A 404 means no such user only while the repository itself is in sight.
  if (await unlessMissing(api.get(repo, "", repositorySchema))) return { trusted: false };
  throw new PlatformError("auth", `GitHub no longer shows ${repo} to Crewline's login.`);
}

export async function readIssue({ api }: Site, thread: ThreadRef): Promise<Issue> {
  const { repo, number } = locate(thread);
  const issue = await api.get(repo, `issues/${number}`, issueSchema);
  // GitHub redirects from a transferred issue, perhaps into a repository that is not configured.
  if (issue.number === number) return issue;
  throw new PlatformError("not_found", `${thread} has moved to ${refOfUrl(issue.url)}.`);
}

export async function readThread(site: Site, thread: ThreadRef): Promise<ThreadSnapshot> {
  return completeSnapshot(site, locate(thread).repo, await readIssue(site, thread));
}

/** Fetches what an issue's own payload leaves out. */
export async function completeSnapshot({ api, scope }: Site, repo: Repo, issue: Issue): Promise<ThreadSnapshot> {
  if (isPull(issue)) {
    const pull = issue.head ? issue : await api.get(repo, `pulls/${issue.number}`, issueSchema);
    return { ...toSnapshot(await scope(repo), pull), parent: null, blockedBy: [] };
  }
  const snapshot = toSnapshot(await scope(repo), issue);
  const path = `issues/${issue.number}`;
  const [parent, blockers = []] = await Promise.all([
    snapshot.parent === undefined ? unlessMissing(api.get(repo, `${path}/parent`, issueSchema)) : undefined,
    snapshot.blockedBy ? [] : unlessMissing(api.list(repo, `${path}/dependencies/blocked_by`, issueSchema)),
  ]);
  return {
    ...snapshot,
    parent: parent ? refOfUrl(parent.url) : (snapshot.parent ?? null),
    blockedBy: blockers.map((blocker) => ({ ref: refOfUrl(blocker.url), state: stateOf(blocker) })),
  };
}

/** On a pull request: its conversation, its reviews and their inline comments. */
export async function readComments(site: Site, thread: ThreadRef): Promise<PlatformComment[]> {
  const { api } = site;
  const { repo, number } = locate(thread);
  const [scope, issue, conversation] = await Promise.all([
    site.scope(repo),
    readIssue(site, thread),
    api.list(repo, `issues/${number}/comments`, commentSchema),
  ]);
  const comments = conversation.map((comment) => fromComment(scope, comment));
  if (!isPull(issue)) return comments;

  const [reviews, inline] = await Promise.all([
    api.list(repo, `pulls/${number}/reviews`, reviewSchema),
    api.list(repo, `pulls/${number}/comments`, inlineCommentSchema),
  ]);
  return [
    ...comments,
    ...reviews.flatMap((review) => fromReview(scope, thread, review) ?? []),
    ...inline.map((comment) => fromInlineComment(scope, comment)),
  ].sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}
