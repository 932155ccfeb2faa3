import { UserError } from "../../core/errors.ts";
import type { RoutedView } from "../../core/protocol/api.ts";
import type { Run, StoredWake, Wake } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import { closeQuestion } from "../control/questions.ts";
import type { Comment } from "../mirror/comments.ts";
import { lockThread } from "../mirror/threads.ts";
import { acknowledge, notice } from "../outbox/say.ts";
import { recordDecision } from "../routing/dispatch.ts";
import type { Speaker } from "../routing/person-comment.ts";
import { beginRequest, refusalOf } from "../routing/requests.ts";
import { wakeAgent } from "../routing/wake.ts";
import { deliveredWakes } from "./find.ts";

/** Repeats a run's agent, role and comments in a fresh session and workdir. */
export async function rerun(tx: Tx, run: Run, speaker: Speaker, command?: Comment): Promise<RoutedView> {
  if (!run.ended_at)
    throw new UserError("That run has not ended yet. Cancel it first, or wait for it.", { status: 409 });
  const thread = await lockThread(tx, run.thread);
  const request = await beginRequest(tx.sql, speaker);
  const earlier = run.host
    ? await deliveredWakes(tx.sql, run.id)
    : await tx.sql<StoredWake>`select * from wakes where run = ${run.id} order by created_at, id`;
  const deleted = await tx.sql<{ id: number }>`
    select id from comments where id = any(${earlier.map((wake) => wake.comment)}::bigint[]) and deleted`;
  const again = { thread: run.thread, agent: run.agent, squad: run.squad, request: request.id, by_run: null };
  const bare: Wake = { ...again, cause: "rerun", comment: null, delegators: [] };
  const [first = bare, ...rest] = earlier
    .filter((wake) => !deleted.some(({ id }) => id === wake.comment))
    .map((wake): Wake => ({ ...wake, ...again, cause: wake.comment ? "rerun" : wake.cause }));
  const outcome = await wakeAgent(tx, thread, request, [first, ...rest], { fresh: true });
  if (outcome.outcome !== "blocked") await closeQuestion(tx, run.id, "Its question was dropped");
  if (outcome.outcome === "blocked")
    await notice(tx, thread, outcome.reason, { replyTo: command?.id, key: refusalOf(tx, request)?.key });
  else if (command) acknowledge(tx, thread, command);
  return recordDecision(tx, thread, { author: speaker.name, comment: command?.id, request }, "A rerun was asked for.", [
    outcome,
  ]);
}
