import type { Access } from "../../connectors/connector.ts";
import { BODY_COMMENT_ID, type Person, type PlatformComment } from "../../connectors/events.ts";
import { BOT_MENTION } from "../../core/mention-links.ts";
import type { Tx } from "../bot.ts";
import { isSameMoment } from "../issues/assignment.ts";
import { type Comment, findByExternalId, fromPlatform, insertComment, insertComments } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { explainSilence } from "../outbox/silence.ts";
import { withdrawComment } from "../runs/cancel.ts";
import { recordDecision } from "./dispatch.ts";
import { addressingOf, dispatchComment, isExplicit, routeOf, routePersonComment } from "./person-comment.ts";
import { refuseOutsider } from "./refusal.ts";

type Actor = Person & Access;

export async function applyComment(tx: Tx, thread: Thread, posted: PlatformComment, author: Actor): Promise<void> {
  if (!thread.involved) return refuseOutsider(tx, thread, author);
  const addressing = addressingOf(tx.bot, thread, posted.body);
  const comment = await mirrorComment(tx, thread, posted, author, addressing.bot || thread.direct);
  if (!comment) return;
  if (addressing.note && !author.bot && posted.body.includes(BOT_MENTION))
    await explainSilence(tx, thread, "Noted. No agent was woken.", comment.id);

  const skip = (reason: string): unknown =>
    recordDecision(tx, thread, { author: author.name, comment: comment.id }, reason);
  if (!author.trusted) {
    if (author.bot) skip("A bot wrote it that is not listed under trusted_bots.");
    else if (!addressing.note && (isExplicit(addressing) || thread.direct))
      await refuseOutsider(tx, thread, author, comment.id);
    else skip("Its author is not trusted.");
    return;
  }
  const onlyAssignee = addressing.names.every((name) => name === thread.assignee);
  if (
    posted.id === BODY_COMMENT_ID &&
    onlyAssignee &&
    thread.assignee &&
    isSameMoment(thread.assigned_at, comment.created_at)
  ) {
    skip("The issue was assigned as it was opened, and that has started the work.");
    return;
  }
  await routePersonComment(tx, thread, comment, author, { addressing, inReview: posted.review !== undefined });
}

/** Gives the comment if it is still to be routed. What was said before an agent came is so only if meant for one. */
export async function mirrorComment(
  tx: Tx,
  thread: Thread,
  posted: PlatformComment,
  author: Actor,
  forAnAgent: boolean,
): Promise<Comment | undefined> {
  const reply_to = posted.replyTo ? (await findByExternalId(tx.sql, thread.ref, posted.replyTo))?.id : undefined;
  const [fresh] = await insertComments(tx, thread.ref, [{ ...fromPlatform(posted, author), reply_to }]);
  if (fresh) return fresh;
  const known = await findByExternalId(tx.sql, thread.ref, posted.id);
  return known && !known.routed && forAnAgent ? known : undefined;
}

/** A pending run reads the comment when it is claimed, so it gets the new text without more ado. */
export async function applyEdit(
  tx: Tx,
  thread: Thread,
  { comment: posted, editedAt }: { comment: PlatformComment; editedAt: string },
  editor: Actor,
): Promise<void> {
  if (!editor.trusted || !thread.involved) return;
  const known = await findByExternalId(tx.sql, thread.ref, posted.id);
  const stale = known?.edited_at && known.edited_at > new Date(editedAt);
  if (known && (stale || known.author_kind !== "person" || known.body === posted.body)) return;
  const byAuthor = editor.id === posted.author.id;
  const old: Comment =
    known ??
    (await insertComment(tx, thread.ref, {
      ...fromPlatform(posted, byAuthor ? editor : { trusted: false }),
      body: "",
    }));
  await tx.sql`update comments set body = ${posted.body}, edited_at = ${new Date(editedAt)} where id = ${old.id}`;
  tx.signal("thread", thread.ref);

  const before = addressingOf(tx.bot, thread, old.body);
  const after = addressingOf(tx.bot, thread, posted.body);
  const had = before.note ? { names: [], unknown: [], bot: false } : before;
  const added = {
    ...after,
    names: after.names.filter((name) => !had.names.some((earlier) => earlier === name)),
    unknown: after.unknown.filter((name) => !had.unknown.some((earlier) => earlier === name)),
    bot: after.bot && !had.bot && after.names.length === 0,
  };
  if (after.command || !isExplicit(added)) return;
  const chosen = await routeOf(tx, thread, old, added);
  const woken = await tx.sql<{ agent: string }>`select agent from wakes where comment = ${old.id}`;
  const targets = chosen.targets.filter((target) => !woken.some(({ agent }) => agent === target.agent));
  await dispatchComment(tx, thread, old, editor, { ...chosen, targets, reason: "An edit newly mentions them." });
}

export async function applyDeletion(tx: Tx, thread: Thread, externalId: string): Promise<void> {
  const comment = await findByExternalId(tx.sql, thread.ref, externalId);
  if (!comment) return;
  await withdrawComment(tx, comment.id);
  await tx.sql`update comments set deleted = true where id = ${comment.id}`;
  tx.signal("thread", thread.ref);
}
