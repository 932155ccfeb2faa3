import { setTimeout as delay } from "node:timers/promises";
import type { ConnectorContext } from "../connector.ts";

const HOUR_MS = 3_600_000;
const FREE_LOGINS_AN_HOUR = 10;
const FIRST_WAIT_MS = 5_000;
const LONGEST_WAIT_MS = 300_000;

/**
 * Discord resets the token of a bot that logs in 1,000 times in a day. The last hour's logins are stored, so that
 * a crash loop slows down as a failing socket does.
 */
export async function waitToLogIn({ cursors, log }: ConnectorContext, signal: AbortSignal): Promise<void> {
  const stored = (await cursors.get("logins"))?.split(",").map(Number) ?? [];
  const recent = stored.filter((at) => at > Date.now() - HOUR_MS);
  const waitMs = pauseAfter(recent.length) - Math.max(0, Date.now() - (recent.at(-1) ?? 0));
  if (waitMs > 0) {
    log.warn({ waitMs, logins: recent.length }, "many Discord logins in the last hour; waiting before the next");
    await delay(waitMs, undefined, { signal });
  }
  await cursors.set("logins", [...recent, Date.now()].join(","));
}

function pauseAfter(logins: number): number {
  if (logins < FREE_LOGINS_AN_HOUR) return 0;
  return Math.min(FIRST_WAIT_MS * 2 ** (logins - FREE_LOGINS_AN_HOUR), LONGEST_WAIT_MS);
}
