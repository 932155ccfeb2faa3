import type { AutopilotConfig } from "../../core/config/autopilot.ts";
import { latestTime, nextTimes } from "../../core/cron.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { own } from "../names.ts";
import { setTimer } from "../timers/timers.ts";
import { type Autopilot, fire, lockAutopilot } from "./firings.ts";

/** Brings the stored schedules in line with the configuration. An unchanged one keeps its time, even a missed one. */
export function syncSchedules(bot: Bot): Promise<void> {
  return inTransaction(bot, async (tx) => {
    const stored = await tx.sql<Autopilot>`select name from autopilots where cron is not null`;
    const names = new Set([...Object.keys(tx.config.autopilots), ...stored.map(({ name }) => name)]);
    for (const name of [...names].sort()) {
      const autopilot = await lockAutopilot(tx, name);
      const config = own(tx.config.autopilots, name);
      const unchanged = autopilot.cron === config?.cron && autopilot.timezone === config.timezone;
      if (!unchanged) await scheduleNext(tx, autopilot, config);
    }
  });
}

/** However many times have come since the last firing, only the latest fires. */
export function fireScheduled(bot: Bot, name: string): Promise<void> {
  return inTransaction(bot, async (tx) => {
    const autopilot = await lockAutopilot(tx, name);
    const { cron, timezone, next_at, now } = autopilot;
    if (!cron || !timezone || !next_at || next_at > now) return;
    const config = own(tx.config.autopilots, name);
    if (!config) throw new Error(`Another bot has scheduled ${name}, which this one's configuration lacks.`);
    await fire(tx, name, config, { trigger: "cron", at: latestTime({ cron, timezone }, next_at, now) });
    await scheduleNext(tx, autopilot, { cron, timezone });
  });
}

/** Times that pass during a pause are not made up for, and resuming forgives the failures so far. */
export async function setPaused(tx: Tx, name: string, paused: boolean): Promise<void> {
  const autopilot = await lockAutopilot(tx, name);
  if (autopilot.paused === paused) return;
  await tx.sql`
    update autopilots set paused = ${paused},
      resumed_after = (select coalesce(max(position), 0) from firings where autopilot = ${name})
    where name = ${name}`;
  await scheduleNext(tx, { ...autopilot, paused }, own(tx.config.autopilots, name));
}

async function scheduleNext(
  tx: Tx,
  { name, paused, now }: Autopilot & { now: Date },
  { cron, timezone = "UTC" }: Partial<Pick<AutopilotConfig, "cron" | "timezone">> = {},
): Promise<void> {
  const [next] = cron && !paused ? nextTimes({ cron, timezone }, now, 1) : [];
  await tx.sql`update autopilots set cron = ${cron}, timezone = ${timezone}, next_at = ${next} where name = ${name}`;
  if (next) await setTimer(tx, "schedule", name, next);
}
