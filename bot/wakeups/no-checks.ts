import { type Bot, inTransaction } from "../bot.ts";
import { code } from "../names.ts";
import { pullReaderOf } from "../pulls/records.ts";
import { setTimer } from "../timers/timers.ts";
import { fireWakeup } from "./fire.ts";
import type { Wakeup } from "./records.ts";

/**
 * No event says that a commit will get no checks, so a wakeup that waits for them looks now and then, and fires when
 * one commit has had none twice. `subject` is its id, followed by the commit that had none last time.
 */
export async function lookForChecks(bot: Bot, subject: string): Promise<void> {
  const [id, uncheckedBefore] = subject.split(" ");
  const [wakeup] = await bot.db.sql<Wakeup>`select * from wakeups where id = ${id} and state = 'waiting'`;
  const pull = wakeup?.watches;
  if (!pull) return;
  const { checks, commit } = await pullReaderOf(bot, pull).status(pull);
  const unchecked = checks.length === 0 ? commit : "";
  await inTransaction(bot, async (tx) => {
    if (unchecked && unchecked === uncheckedBefore)
      await fireWakeup(tx, wakeup, `${code(pull)} has no checks: none has started on its newest commit.`);
    else
      await setTimer(tx, "look for checks", `${id} ${unchecked}`, new Date(Date.now() + tx.config.limits.checks_start));
  });
}
