import { sendTimerJob } from "../../queue/timer-jobs.ts";
import type { Tx } from "../bot.ts";
import type { Timer } from "./handlers.ts";

/**
 * Has a handler called after this transaction: at a time, or else at once. It survives restarts and cannot be
 * unset, and it may come twice, so a handler first checks in the tables that there is still something to do.
 */
export async function setTimer(tx: Tx, kind: Timer["kind"], subject: string, at?: Date): Promise<void> {
  await sendTimerJob(tx, { kind, subject } satisfies Timer, at);
  // If this fails, the next regular sweep finds the job.
  if (!at) tx.afterCommit(() => void tx.bot.timers.sweep().catch(() => {}));
}
