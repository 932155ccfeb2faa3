import { setTimeout as delay } from "node:timers/promises";
import type { Logger } from "../core/log.ts";
import { PlatformError } from "./platform-error.ts";

/** Runs `sweep` now and after every interval until `signal` aborts. A failed sweep is logged and waits its turn. */
export async function sweepUntilAborted(
  sweep: () => Promise<void>,
  { intervalMs, signal, log }: { intervalMs: number; signal: AbortSignal; log: Logger },
): Promise<void> {
  while (!signal.aborted) {
    let waitMs = intervalMs;
    try {
      await sweep();
    } catch (error) {
      if (!signal.aborted) log.warn({ err: error }, "could not look for missed events; will try again");
      if (error instanceof PlatformError) waitMs = Math.max(waitMs, error.retryAfterMs ?? 0);
    }
    await delay(waitMs, undefined, { signal }).catch(() => {});
  }
}
