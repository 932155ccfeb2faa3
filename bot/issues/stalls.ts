import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { lockThread, type Thread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import type { Ended } from "../runs/end.ts";
import { deliveredWakes, findRun } from "../runs/find.ts";
import { setTimer } from "../timers/timers.ts";
import { withMoreToCome } from "./more-to-come.ts";
import { reportFailureToParent } from "./parent.ts";

/** An agent that leaves its sub-issue neither closed nor in review would hold the parent's barrier in silence. */
export async function watchForStall(tx: Tx, { run, thread }: Ended): Promise<void> {
  if (isUnderWay(thread))
    await setTimer(tx, "check sub-issue", run.id, new Date(Date.now() + tx.config.limits.sub_issue_idle));
}

/** Tells the parent, unless something has run since this run, or is still to come. */
export function reportStall(bot: Bot, id: string): Promise<void> {
  return inTransaction(bot, async (tx) => {
    const run = await findRun(tx.sql, id);
    const thread = run && (await lockThread(tx, run.thread));
    if (!run || !thread || !isUnderWay(thread) || thread.assignment_waits) return;
    const { ref } = thread;
    const superseded = await tx.sql`
      select where exists (select from runs where thread = ${ref}
          and (ended_at, position) > (select ended_at, position from runs where id = ${id}))
        or exists (select from wakes where by_run = ${id} and thread = ${thread.parent})`;
    if (superseded.length > 0 || (await withMoreToCome(tx.sql, [ref])).length > 0) return;
    const text = `${code(run.agent)} has ended without closing it or putting it in review.`;
    await reportFailureToParent(
      tx,
      { run, thread, delivered: await deliveredWakes(tx.sql, id), undelivered: [] },
      text,
    );
  });
}

function isUnderWay({ parent, created_by_run, state }: Thread): boolean {
  return parent !== null && created_by_run !== null && (state === "todo" || state === "in_progress");
}
