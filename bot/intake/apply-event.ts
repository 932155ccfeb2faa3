import type { Tx } from "../bot.ts";
import { applyPlatformAssignment } from "../issues/assignment.ts";
import { reactToChange } from "../issues/changes.ts";
import { storeHistory } from "../mirror/backfill.ts";
import { mirrorSnapshot } from "../mirror/snapshots.ts";
import { newThread, type Thread } from "../mirror/threads.ts";
import { applyInspection } from "../pulls/fix-loop.ts";
import { applyReview } from "../pulls/incoming-reviews.ts";
import { applyReviewRequest } from "../pulls/review-requests.ts";
import { pressButton } from "../routing/commands.ts";
import { applyComment, applyDeletion, applyEdit } from "../routing/platform-comment.ts";
import { refuseOutsider } from "../routing/refusal.ts";
import { cancelRuns } from "../runs/cancel.ts";
import type { PreparedEvent } from "./prepare-event.ts";

/** Mirrors an event and routes it, in the transaction that marks it handled. */
export async function applyEvent(tx: Tx, stored: Thread | undefined, prepared: PreparedEvent): Promise<void> {
  const { event, actor, sighting, history, review, inspection } = prepared;
  let thread = sighting ? await mirrorSnapshot(tx, stored, sighting, history && { involved: true }) : stored;
  if (!thread) return;
  if (history) await storeHistory(tx, thread.ref, history);
  // A thread first met through a change was, as far as anyone was told, open until now.
  const unseen =
    event.type === "thread_changed" && sighting ? newThread(sighting.snapshot, { state: "todo" }) : undefined;
  const before = stored ?? unseen;
  if (sighting && before) thread = await reactToChange(tx, before, thread);

  switch (event.type) {
    case "comment":
      return (
        actor && (review ? applyReview(tx, thread, review, actor) : applyComment(tx, thread, event.comment, actor))
      );
    case "comment_edited":
      return actor && applyEdit(tx, thread, event, actor);
    case "comment_deleted":
      return applyDeletion(tx, thread, event.commentId);
    case "assigned":
    case "unassigned":
      return actor && applyPlatformAssignment(tx, thread, event, actor);
    case "action":
      return (
        actor && (actor.trusted ? pressButton(tx, thread, event.action, actor) : refuseOutsider(tx, thread, actor))
      );
    case "review_requested":
      return actor && applyReviewRequest(tx, thread, event, actor);
    case "pull_changed":
      return inspection && applyInspection(tx, thread, inspection);
    case "thread_deleted":
      await cancelRuns(tx, { thread: thread.ref, pendingOnly: true }, "Its thread was deleted.");
      return;
    case "thread_changed":
      return;
  }
}
