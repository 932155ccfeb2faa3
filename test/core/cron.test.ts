import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConfig } from "../../core/config/load.ts";
import { latestTime, nextTimes } from "../../core/cron.ts";

/** The day before each change of the clocks. Lord Howe's move by half an hour, and Santiago's at midnight. */
const CHANGES = [
  ["America/New_York", "2027-03-13"],
  ["America/New_York", "2027-11-06"],
  ["Europe/Berlin", "2027-03-27"],
  ["Europe/Berlin", "2027-10-30"],
  ["Australia/Lord_Howe", "2027-04-03"],
  ["Australia/Lord_Howe", "2027-10-02"],
  ["America/Santiago", "2027-04-03"],
  ["America/Santiago", "2027-09-04"],
] as const;

test("a daily time fires once on each day around a change of the clocks, however late the bot is", () => {
  const cases = [fc.constantFrom(...CHANGES), fc.constantFrom(23, 0, 1, 2, 3), fc.constantFrom(0, 15, 45)] as const;
  const property = fc.property(...cases, fc.nat(120), ([timezone, eve], hour, minute, lateMinutes) => {
    const schedule = { cron: `${minute} ${hour} * * *`, timezone };
    let now = new Date(Date.parse(eve) - 86_400_000);
    const days = [1, 2, 3, 4].map(() => {
      const due = nextTimes(schedule, now, 1)[0]!;
      now = new Date(due.getTime() + lateMinutes * 60_000);
      return Date.parse(latestTime(schedule, due, now).toLocaleDateString("sv", { timeZone: timezone })) / 86_400_000;
    });
    expect(days.map((day) => day - days[0]!)).toEqual([0, 1, 2, 3]);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("the latest time that has come may be this very second", () => {
  const at = (time: string) => new Date(`2027-01-04T${time}Z`);
  const latest = (now: string) => latestTime({ cron: "0 * * * *", timezone: "UTC" }, at("01:00"), at(now));
  expect(["03:59:59.900", "04:00:00", "04:00:00.500"].map(latest)).toEqual(["03:00", "04:00", "04:00"].map(at));
});

test.each([
  ['cron: "0 7"', /triage.cron must be a cron expression of five fields/],
  ['cron: "0 0 31 2 *"', /triage.cron never comes round/],
  ["timezone: Berlin", /triage.timezone must be a time zone/],
  ['report_to: "slack:#dev"', /triage.report_to must be "local", a thread, or a channel/],
  ['report_to: "github:acme/shop"', /Remove it to create an issue/],
  ["report_to: local, issue: {}", /triage.issue cannot be used with report_to/],
  ["webhook: { secret: hunter2 }", /triage.webhook.secret must name a variable/],
  ["owner: ada", /triage.owner names "ada"/],
])("an autopilot with %s is refused", (keys, message) => {
  const autopilots = `autopilots: { triage: { agent: dev, instructions: Look., ${keys} } }`;
  expect(() => parseConfig(`agents: { dev: { provider: claude } }\n${autopilots}`)).toThrow(message);
});
