import pLimit from "p-limit";
import type { ThreadRef } from "../../core/refs.ts";
import { BODY_COMMENT_ID, type ConnectorEvent } from "../events.ts";
import { compareAssignments, type History } from "./assignments.ts";
import { descriptionEvents } from "./description.ts";
import type { Link } from "./link.ts";
import type { Comment, Issue, Prompt } from "./shapes.ts";
import { authorOf, isSessionAnchor, refOf, teamOf, toComment, toSnapshot } from "./threads.ts";

type Where = Pick<ConnectorEvent, "thread" | "snapshot" | "history">;

/** Turns what webhooks and sweeps find into events. Edits made before `since` are left out. */
export interface Inbound {
  serves(thread: ThreadRef): boolean;
  emit(event: ConnectorEvent): Promise<void>;
  comment(comment: Comment, where: Where, since: string): Promise<void>;
  prompt(prompt: Prompt): Promise<void>;
  /** Does nothing and gives false if a webhook's `history` does not say who changed the assignment. */
  issue(issue: Issue, history: History, origin: { since: string; pushed: boolean }): Promise<boolean>;
}

export function createInbound(link: Link): Inbound {
  const { context, people } = link;
  // A webhook and a sweep must not both find one assignment new.
  const oneIssueAtATime = pLimit(1);
  const serves = (thread: ThreadRef): boolean => link.teams?.includes(teamOf(thread)) ?? true;

  const inbound: Inbound = {
    serves,
    async emit(event) {
      if (serves(event.thread)) await context.emit(event);
    },

    async comment(raw, where, since) {
      if (isSessionAnchor(raw)) return;
      const comment = toComment(raw, link);
      if (raw.createdAt >= context.firstStartedAt) await inbound.emit({ type: "comment", ...where, comment });
      if (raw.editedAt && raw.editedAt >= since)
        // Linear lets only its author edit a comment.
        await inbound.emit({
          type: "comment_edited",
          ...where,
          comment,
          editedAt: raw.editedAt,
          editor: comment.author,
        });
    },

    async prompt({ id, createdAt, signal, user, sourceComment, content, agentSession }) {
      if (!agentSession.issue || agentSession.appUser.id !== people.viewer.id) return;
      const thread = refOf(agentSession.issue);
      if (signal === "stop")
        return inbound.emit({ type: "action", thread, id, action: "stop", actor: authorOf({ user }, link) });
      // A prompt usually is a comment too. Under that comment's id, the two make one event.
      const parent = { id: agentSession.comment?.id ?? BODY_COMMENT_ID, agentSession };
      const comment = { id: sourceComment?.id ?? id, body: content.body ?? "", createdAt, user, parent };
      await inbound.comment(comment, { thread }, context.firstStartedAt);
    },

    issue: (issue, history, { since, pushed }) =>
      oneIssueAtATime(async () => {
        const snapshot = toSnapshot(issue, link);
        const where = { thread: snapshot.ref, snapshot };
        if (!serves(snapshot.ref)) return true;
        if (issue.trashed) return inbound.emit({ type: "thread_deleted", thread: snapshot.ref }).then(() => true);

        const assignments = await compareAssignments(issue, snapshot, history, link);
        if (pushed && !assignments.explained) return false;
        const [latest] = history.entries;
        const actor = pushed && latest ? authorOf({ user: latest.actor }, link) : undefined;
        const events: ConnectorEvent[] = [
          { type: "thread_changed", ...where, at: issue.updatedAt, actor },
          ...descriptionEvents(issue, snapshot, history, since, link),
          ...assignments.events,
        ];
        const isNew = pushed && history.complete;
        for (const event of events) await inbound.emit(isNew ? { ...event, history: [] } : event);
        await assignments.remember();
        return true;
      }),
  };
  return inbound;
}
