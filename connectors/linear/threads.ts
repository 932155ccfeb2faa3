import { BOT_MENTION } from "../../core/mention-links.ts";
import { canonical, idOf, type ThreadRef } from "../../core/refs.ts";
import type { Person, PlatformComment, ThreadSnapshot } from "../events.ts";
import { filesIn } from "./files.ts";
import { labelName } from "./labels.ts";
import type { Link } from "./link.ts";
import { COMMENTS, ISSUE } from "./queries.ts";
import type { Comment, Issue } from "./shapes.ts";
import { addressesBot, toMarkdown } from "./text.ts";
import { PRIORITY_BY_NUMBER, threadStateOf } from "./workflow.ts";

export async function readThread(thread: ThreadRef, link: Link): Promise<ThreadSnapshot> {
  const { issue } = await link.api.request(ISSUE, { id: idOf(thread) });
  // An issue that moved to another team still answers to its old identifier.
  return { ...toSnapshot(issue, link), ref: thread };
}

export async function readComments(thread: ThreadRef, link: Link): Promise<PlatformComment[]> {
  const comments = await link.api.all(COMMENTS, { issue: idOf(thread) });
  return comments
    .filter((comment) => !isSessionAnchor(comment))
    .map((comment) => toComment(comment, link))
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

export function refOf({ identifier }: { identifier: string }): ThreadRef {
  return canonical(`linear:${identifier}`);
}

/** The key of a thread's team. */
export function teamOf(thread: ThreadRef): string {
  return idOf(thread).replace(/-\d+$/, "");
}

export function toSnapshot(issue: Issue, link: Link): ThreadSnapshot {
  const ref = refOf(issue);
  const description = issue.description ?? "";
  return {
    ref,
    source: `linear:${teamOf(ref)}`,
    kind: "issue",
    title: issue.title,
    body: toMarkdown(description, link.people),
    author: creatorOf(issue, link),
    url: issue.url,
    state: threadStateOf(issue.state),
    priority: PRIORITY_BY_NUMBER[issue.priority] ?? "none",
    labels: issue.labels.map(labelName),
    public: false,
    direct: false,
    files: filesIn(description, link),
    parent: issue.parent && refOf(issue.parent),
    blockedBy: issue.inverseRelations
      ?.filter(({ type }) => type === "blocks")
      .map(({ issue: blocker }) => ({ ref: refOf(blocker), state: threadStateOf(blocker.state) })),
  };
}

export function toComment(comment: Comment, link: Link): PlatformComment {
  const author = authorOf(comment, link);
  const body = toMarkdown(comment.body, link.people);
  // Whatever a person writes in one of Crewline's agent sessions is said to Crewline.
  const inSession = comment.parent?.agentSession?.appUser.id === link.people.viewer.id;
  const implied = inSession && !author.bot && !addressesBot(body);
  return {
    id: comment.id,
    author,
    body: implied ? `${BOT_MENTION}${/^[\p{L}\p{N}@/]/u.test(body) ? " " : "\n\n"}${body}` : body,
    createdAt: comment.createdAt,
    replyTo: comment.parent?.id,
    // A post's key is its id.
    postKey: author.own || author.bot ? comment.id : undefined,
    files: filesIn(comment.body, link),
  };
}

/** The comment that Linear writes to hold a session which no comment started. Only its text marks it. */
export function isSessionAnchor({ body, user }: Pick<Comment, "body" | "user">): boolean {
  return !user && body.startsWith("This thread is for an agent session");
}

export function creatorOf(issue: Issue, link: Link): Person {
  return authorOf({ user: issue.creator, externalUser: issue.externalUserCreator }, link);
}

/** Text synced from Slack or email has an external author; an integration or an automation may have none. */
export function authorOf(
  { user, externalUser, botActor }: Pick<Comment, "user" | "externalUser" | "botActor">,
  { people }: Link,
): Person {
  if (user) return people.person(user);
  if (externalUser) return people.person({ id: `external-${externalUser.id}`, name: externalUser.name });
  return people.person({ id: botActor?.id ?? "automation", name: botActor?.name ?? "Linear", app: true });
}
