import type { ThreadRef } from "../../core/refs.ts";
import { PlatformError } from "../platform-error.ts";

/** What github.com allows for writes that create content. */
const WINDOWS = [
  { ms: 60_000, limit: 80 },
  { ms: 3_600_000, limit: 500 },
];
const LONGEST_MS = Math.max(...WINDOWS.map(({ ms }) => ms));

/** The part of each window that one thread may use, and likewise all minor writes together. */
const SHARE = 0.35;

export interface Write {
  thread?: ThreadRef;
  /** A status or a reaction: nobody waits for it as for a reply. */
  minor?: boolean;
}

export interface Pacer {
  /** Counts a request, or fails at once with the time to wait. It never queues, so nothing waits behind another. */
  admit(write?: Write): void;
  /** GitHub said to wait. A limit on writes leaves reads alone. */
  pause(ms: number, write?: Write): void;
}

/** Keeps one token or installation within its rate limits. */
export function createPacer({ budgeted }: { budgeted: boolean }): Pacer {
  let sent: (Write & { at: number })[] = [];
  const pausedUntil = { read: 0, write: 0 };

  function budgetFreeAt({ thread, minor }: Write): number {
    const groups = [{ share: 1, writes: sent }];
    if (minor) groups.push({ share: SHARE, writes: sent.filter((other) => other.minor) });
    else if (thread)
      groups.push({ share: SHARE, writes: sent.filter((other) => other.thread === thread && !other.minor) });
    const times = groups.flatMap(({ share, writes }) =>
      WINDOWS.map(({ ms, limit }) => (writes.at(-Math.round(limit * share))?.at ?? -Infinity) + ms),
    );
    return Math.max(...times);
  }

  return {
    admit(write) {
      const now = Date.now();
      const freeAt = write ? Math.max(pausedUntil.write, budgetFreeAt(write)) : pausedUntil.read;
      if (freeAt > now)
        throw new PlatformError("rate_limited", "Waiting for GitHub's rate limit.", { retryAfterMs: freeAt - now });
      if (write && budgeted) sent = [...sent.filter(({ at }) => at > now - LONGEST_MS), { ...write, at: now }];
    },
    pause(ms, write) {
      pausedUntil[write ? "write" : "read"] = Date.now() + ms;
    },
  };
}
