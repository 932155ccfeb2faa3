import { BOT_MENTION } from "../../core/mention-links.ts";
import { BODY_COMMENT_ID, type ConnectorEvent, type ThreadSnapshot } from "../events.ts";
import type { History } from "./assignments.ts";
import type { Link } from "./link.ts";
import type { Issue } from "./shapes.ts";
import { authorOf, creatorOf } from "./threads.ts";

/** Linear records no edit in an issue's first three minutes, so for a little longer its description counts as new. */
const NEW_FOR_MS = 300_000;

/** A description that mentions the bot counts as a comment by whoever wrote it last. */
export function descriptionEvents(
  issue: Issue,
  snapshot: ThreadSnapshot,
  { entries, complete }: History,
  since: string,
  link: Link,
): ConnectorEvent[] {
  const edit = entries.find(({ updatedDescription }) => updatedDescription);
  const isNews = edit
    ? edit.updatedAt >= since
    : complete && Date.parse(issue.createdAt) + NEW_FOR_MS > Date.parse(since);
  const { ref: thread, body, files } = snapshot;
  if (!isNews || !body.includes(BOT_MENTION)) return [];

  const author = edit ? authorOf({ user: edit.actor }, link) : creatorOf(issue, link);
  const comment = { id: BODY_COMMENT_ID, author, body, files, createdAt: edit?.updatedAt ?? issue.createdAt };
  const events: ConnectorEvent[] = [];
  if (issue.createdAt >= link.context.firstStartedAt) events.push({ type: "comment", thread, snapshot, comment });
  if (edit)
    events.push({ type: "comment_edited", thread, snapshot, comment, editedAt: edit.updatedAt, editor: author });
  return events;
}
