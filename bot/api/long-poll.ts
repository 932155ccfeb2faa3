import type { ApiContext } from "./caller.ts";

const LONGEST_WAIT_MS = 25_000;
/** Signals are only hints, and a run's reason for waiting changes without one. */
const RECHECK_MS = 1000;

/** Reads until `isNews` holds, the caller leaves or time is up. A signal that `concerns` it makes it read again at once. */
export async function longPoll<Result>(
  context: ApiContext,
  signal: { type: "thread" | "run"; concerns(subject: string): boolean },
  read: () => Promise<Result>,
  isNews: (result: Result) => boolean,
): Promise<Result> {
  const { events } = context.var.bot.db.signals;
  const deadline = Date.now() + LONGEST_WAIT_MS;
  let wake = (): void => {};
  const listener = (subject: string): void => {
    if (signal.concerns(subject)) wake();
  };
  events.on(signal.type, listener);
  try {
    for (;;) {
      // Armed before the read, so that a change during it is not missed.
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, RECHECK_MS).unref();
      });
      const result = await read();
      if (isNews(result) || Date.now() >= deadline) return result;
      await woken;
      if (context.req.raw.signal.aborted) return result;
    }
  } finally {
    events.off(signal.type, listener);
  }
}
