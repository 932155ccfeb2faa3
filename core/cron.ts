import { type CronExpression, CronExpressionParser } from "cron-parser";

export interface Schedule {
  cron: string;
  timezone: string;
}

/** A local time that the clocks skip comes an hour later, and one that they repeat comes once. */
export function nextTimes(schedule: Schedule, after: Date, count: number): Date[] {
  return parse(schedule, after)
    .take(count)
    .map((time) => time.toDate());
}

/** The latest scheduled time up to `now`, given one that is known to have come. */
export function latestTime(schedule: Schedule, due: Date, now: Date): Date {
  const previous = parse(schedule, new Date(now.getTime() + 1))
    .prev()
    .toDate();
  return previous > due ? previous : due;
}

function parse({ cron, timezone }: Schedule, currentDate: Date): CronExpression {
  // Without a seed, `H` would mean another time at every call.
  return CronExpressionParser.parse(cron, { tz: timezone, currentDate, hashSeed: cron });
}
