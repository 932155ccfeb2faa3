import { deleteTimerJob, leaseTimerJobs } from "../../queue/timer-jobs.ts";
import { reportFiring } from "../autopilots/report.ts";
import { fireScheduled } from "../autopilots/schedule.ts";
import { settleFiring } from "../autopilots/settle.ts";
import { startFiring } from "../autopilots/start.ts";
import type { Bot } from "../bot.ts";
import { expireQuestion } from "../control/unanswered.ts";
import { makeMove } from "../issues/moves.ts";
import { reportStall } from "../issues/stalls.ts";
import type { LaneWork } from "../lanes.ts";
import { advanceQuickCreates } from "../quick-create/advance.ts";
import { fireTimedWakeup } from "../wakeups/fire.ts";
import { lookForChecks } from "../wakeups/no-checks.ts";

const HANDLERS = {
  schedule: fireScheduled,
  "start firing": startFiring,
  "settle firing": settleFiring,
  "report firing": reportFiring,
  wakeup: fireTimedWakeup,
  "look for checks": lookForChecks,
  "quick create": advanceQuickCreates,
  "expire question": expireQuestion,
  "check sub-issue": reportStall,
  "move issue": makeMove,
} satisfies Record<string, (bot: Bot, subject: string) => Promise<void>>;

export interface Timer {
  kind: keyof typeof HANDLERS;
  subject: string;
}

/** Each timer is a lane of its own, so that one which waits for a platform holds up no other. */
export function timerWork(bot: () => Bot): LaneWork {
  return {
    findDue: async () => (await leaseTimerJobs<Timer>(bot().db)).map((job) => ({ lane: JSON.stringify(job) })),
    async step(lane) {
      const { id, data } = JSON.parse(lane) as { id: string; data: Timer };
      await HANDLERS[data.kind](bot(), data.subject);
      await deleteTimerJob(bot().db, id);
      return false;
    },
  };
}
