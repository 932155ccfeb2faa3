import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import { releaseDeferred } from "../queue/enqueue.ts";
import type { Bot } from "./bot.ts";
import { expireApprovals } from "./control/approvals.ts";
import { sweepHosts } from "./hosts/liveness.ts";
import { pruneIntake } from "./intake/intake-lanes.ts";
import { pruneHistory } from "./retention.ts";
import { reviewRuns } from "./runs/review.ts";

const SECOND = 1000;

/** What the passing of time sets off. None of it lies between a mention and its run, and any bot may do any of it. */
const CHORES: Record<string, { everyMs: number; run(bot: Bot, signal: AbortSignal): Promise<unknown> }> = {
  "retry stored events": { everyMs: SECOND, run: (bot) => bot.intake.sweep() },
  "retry posts": { everyMs: SECOND / 2, run: (bot) => bot.outbox.sweep() },
  "fire due timers": { everyMs: SECOND / 2, run: (bot) => bot.timers.sweep() },
  "look for silent hosts": { everyMs: SECOND, run: sweepHosts },
  "release deferred runs": { everyMs: SECOND, run: (bot) => releaseDeferred(bot.db) },
  "review unfinished runs": { everyMs: SECOND / 2, run: reviewRuns },
  "deny unanswered approvals": { everyMs: SECOND, run: expireApprovals },
  "forget old events": { everyMs: 3600 * SECOND, run: pruneIntake },
  "delete old history": { everyMs: 3600 * SECOND, run: pruneHistory },
};

export async function doChores(bot: Bot, signal: AbortSignal): Promise<void> {
  await Promise.all(
    Object.entries(CHORES).map(async ([name, { everyMs, run }]) => {
      let failing = false;
      while (!signal.aborted) {
        try {
          await run(bot, signal);
          failing = false;
        } catch (error) {
          if (!failing) bot.log.warn(`Could not ${name}; will keep trying: ${messageOf(error)}`);
          failing = true;
        }
        await delay(everyMs, undefined, { signal }).catch(() => {});
      }
    }),
  );
}
