import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createPacer, type Pacer, type Write } from "../../../connectors/github/pacing.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** The wait that a write is told, or 0 if it may go. */
function waitFor(pacer: Pacer, write: Write): number {
  try {
    pacer.admit(write);
    return 0;
  } catch (error: any) {
    return error.retryAfterMs;
  }
}

test("a busy thread and a flood of status edits leave room for another thread's reply", () => {
  const pacer = createPacer({ budgeted: true });
  for (let second = 0; second < 3600; second++) {
    for (const write of [{ thread: "busy" }, { minor: true }]) while (waitFor(pacer, write) === 0);
    if (second % 30 === 0) expect(waitFor(pacer, { thread: `quiet ${second}` })).toBe(0);
    vi.advanceTimersByTime(1000);
  }
});

test("writes stay within 80 a minute and 500 an hour, and the wait that is named is enough", () => {
  const write = fc.record({ thread: fc.constantFrom("a", "b", "c", "d"), minor: fc.boolean() });
  const steps = fc.array(fc.tuple(write, fc.nat(500)), { minLength: 600, maxLength: 700 });
  const property = fc.property(steps, (steps) => {
    const pacer = createPacer({ budgeted: true });
    const times = steps.map(([write, gapMs]) => {
      vi.advanceTimersByTime(gapMs);
      const waitMs = waitFor(pacer, write);
      vi.advanceTimersByTime(waitMs);
      if (waitMs > 0) expect(waitFor(pacer, write)).toBe(0);
      return Date.now();
    });
    const shortest = (count: number) => Math.min(...times.slice(count).map((time, index) => time - times[index]!));
    expect(shortest(80)).toBeGreaterThanOrEqual(60_000);
    expect(shortest(500)).toBeGreaterThanOrEqual(3_600_000);
  });
  fc.assert(property, { seed: 1, numRuns: 5 });
});
