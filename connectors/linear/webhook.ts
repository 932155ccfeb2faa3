import { LinearWebhookClient } from "@linear/sdk/webhooks";
import { LRUCache } from "lru-cache";
import type { ThreadRef } from "../../core/refs.ts";
import { type ChangeKind, type Fetched, fetchChanges } from "./changes.ts";
import type { Inbound } from "./inbound.ts";
import type { Link } from "./link.ts";
import { LABELS } from "./queries.ts";
import { explainQuotedMention } from "./sessions.ts";
import type { Label } from "./shapes.ts";
import { addressesBot, toMarkdown } from "./text.ts";
import { refOf } from "./threads.ts";
import {
  commentPayloadSchema,
  historyEntryOf,
  issuePayloadSchema,
  sessionPayloadSchema,
  withId,
} from "./webhook-payloads.ts";

/** Events are made from the payload alone wherever it says enough, and stored before Linear gets its 200. */
export function createWebhook(
  secret: string,
  link: Link,
  inbound: Inbound,
  onSessionOpened: (thread: ThreadRef, commentId?: string) => Promise<void>,
): (request: Request) => Promise<Response> {
  const { api, context, login, people } = link;
  const labelGroups = new LRUCache<string, Label>({
    max: 500,
    ttl: 600_000,
    fetchMethod: async (id) => (await api.request(LABELS, { filter: { id: { eq: id } } })).issueLabels[0],
  });

  async function fetchAndEmit(kind: ChangeKind, id: string, since: string): Promise<Fetched | undefined> {
    const [change] = await fetchChanges(link, inbound, { kind, ids: [id], since });
    await change?.emit();
    return change;
  }

  const notBeforeFirstStart = (at: string): string => (at > context.firstStartedAt ? at : context.firstStartedAt);

  async function onComment(payload: unknown): Promise<void> {
    const { action, data } = commentPayloadSchema.parse(payload);
    if (!data.issue) return;
    const thread = refOf(data.issue);
    if (action === "remove") return inbound.emit({ type: "comment_deleted", thread, commentId: data.id });
    const at = action === "create" ? data.createdAt : data.editedAt;
    if (!at) return;

    const user = data.user ?? withId(data.userId);
    const mentionsBot = addressesBot(toMarkdown(data.body, people));
    // The payload says neither which integration wrote a comment nor whether a reply is in an agent session.
    const mayBeInSession = login.isApp && data.parentId && !mentionsBot && user?.id !== people.viewer.id;
    if (!user || mayBeInSession) await fetchAndEmit("comments", data.id, notBeforeFirstStart(at));
    else await inbound.comment({ ...data, user, parent: withId(data.parentId) }, { thread }, notBeforeFirstStart(at));
  }

  async function onIssue(payload: unknown): Promise<void> {
    const parsed = issuePayloadSchema.parse(payload);
    const { action, data } = parsed;
    if (action === "remove") return inbound.emit({ type: "thread_deleted", thread: refOf(data) });
    const labels = data.labels.map(async (label) => ({
      ...label,
      parent: label.parentId ? await labelGroups.fetch(label.parentId) : undefined,
    }));
    const issue = {
      ...data,
      creator: data.creator ?? withId(data.creatorId),
      assignee: data.assignee ?? withId(data.assigneeId),
      delegate: data.delegate ?? withId(data.delegateId),
      labels: await Promise.all(labels),
      // The payload has a parent's id but not its identifier, so it can only say that there is none.
      parent: data.parentId ? undefined : null,
    };
    const history = { entries: [historyEntryOf(parsed)], complete: action === "create" };
    const since = notBeforeFirstStart(data.updatedAt);
    const emitted = await inbound.issue(issue, history, { since, pushed: true });
    if (!emitted) await fetchAndEmit("issues", data.id, since);
  }

  async function onSession(payload: unknown): Promise<void> {
    const { action, agentSession: session, agentActivity: prompt } = sessionPayloadSchema.parse(payload);
    if (!session.issue || session.appUserId !== people.viewer.id) return;
    if (action === "prompted" && prompt)
      return inbound.prompt({
        ...prompt,
        user: prompt.user ?? withId(prompt.userId),
        sourceComment: withId(prompt.sourceCommentId),
        agentSession: { ...session, appUser: people.viewer },
      });
    if (action !== "created") return;

    // The mention or delegation behind a session has a webhook of its own, unless the app is not subscribed to those.
    const commentId = session.sourceCommentId ?? (session.comment?.userId ? session.comment.id : undefined);
    const cause = await fetchAndEmit(
      commentId ? "comments" : "issues",
      commentId ?? session.issue.id,
      context.firstStartedAt,
    );
    if (cause?.onlyQuotesBot?.() && inbound.serves(refOf(session.issue))) await explainQuotedMention(session.id, link);
    await onSessionOpened(refOf(session.issue), commentId);
  }

  const handlers: Record<string, (payload: unknown) => Promise<void>> = {
    Comment: onComment,
    Issue: onIssue,
    AgentSessionEvent: onSession,
  };
  const handle = new LinearWebhookClient(secret).createHandler();
  handle.on("*", async (payload) => {
    try {
      if (!people.organizationId) throw new Error("Linear is not connected yet.");
      // An app gets the webhooks of every workspace that installs it, and their issues have the same identifiers.
      if ("organizationId" in payload && payload.organizationId !== people.organizationId) return;
      await handlers[payload.type]?.(payload);
    } catch (error) {
      context.log.warn({ err: error, type: payload.type }, "could not take a Linear webhook");
      throw error;
    }
  });
  return (request) => handle(request);
}
