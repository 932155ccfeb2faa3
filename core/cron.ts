import { Cron } from "croner";

export interface Schedule {
  cron: string;
  timezone: string;
}

/** A local time that the clocks skip comes just after the change, and one that they repeat comes once. */
export function nextTimes({ cron, timezone }: Schedule, after: Date, count: number): Date[] {
  return new Cron(cron, { timezone }).nextRuns(count, after);
}

/** The latest scheduled time up to `now`, given one that is known to have come. */
export function latestTime({ cron, timezone }: Schedule, due: Date, now: Date): Date {
  const [previous] = new Cron(cron, { timezone }).previousRuns(1, new Date(now.getTime() + 1));
  return previous && previous > due && previous <= now ? previous : due;
}
