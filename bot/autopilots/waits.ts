import type { Run } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import type { Comment } from "../mirror/comments.ts";
import { code } from "../names.ts";
import { type NoticeOptions, notice } from "../outbox/say.ts";
import { lastRunOf } from "../runs/of-request.ts";
import { setTimer } from "../timers/timers.ts";
import type { Firing } from "./firings.ts";

/** Says in a run's thread what it waits for. Nobody reads a firing's own threads, so its report carries this at once. */
export async function noticeWait(
  tx: Tx,
  run: Run,
  text: string,
  options: NoticeOptions & { key: string },
): Promise<Comment> {
  const firing = await unwatchedFiring(tx, run);
  if (!firing) return notice(tx, { ref: run.thread }, text, options);
  await setTimer(tx, "report firing", firing.id);
  return notice(tx, { ref: run.thread }, text, { ...options, key: waitKeyPrefix(firing) + options.key });
}

/** A question is carried only from the firing's first thread, and only once its runs have ended. */
export async function announceQuestion(tx: Tx, run: Run): Promise<void> {
  const firing = await unwatchedFiring(tx, run);
  if (!firing) return;
  const followsLater = run.thread === firing.thread;
  if (followsLater && (await lastRunOf(tx.sql, firing.request))?.ended_at) return;
  const show = code(`crewline thread show ${run.thread}`);
  const text = followsLater ? `It follows when the other runs have ended; ${show} has it now.` : `${show} has it.`;
  await noticeWait(tx, run, `${code(run.agent)} has a question. ${text}`, { key: `question ${run.id}` });
}

/** The firing that a run works for, if its report goes somewhere else than the run's local thread. */
export async function unwatchedFiring(tx: Tx, { id, thread }: Run): Promise<Firing | undefined> {
  if (!thread.startsWith("local:")) return undefined;
  const [firing] = await tx.sql<Firing>`
    select * from firings where request = any(array(select request from wakes where run = ${id}))
      and config ->> 'report_to' not in ('local', ${thread})`;
  return firing;
}

export function waitKeyPrefix({ id }: Firing): string {
  return `firing ${id} waits for `;
}
