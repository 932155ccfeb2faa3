import { z } from "zod";
import { nextTimes } from "../cron.ts";
import { messageOf } from "../errors.ts";
import { parseRef } from "../refs.ts";
import { PRIORITIES } from "../words.ts";
import { nameSchema, sourceSchema } from "./values.ts";

const cronSchema = z
  .string()
  .trim()
  .superRefine((cron, context) => {
    const rule = 'must be a cron expression of five fields, such as "0 7 * * 1-5"';
    // The parser would also take a date, or a seventh field for the year.
    if (!/^(@\w+|\S+(\s+\S+){4,5})$/.test(cron)) return context.addIssue(rule);
    try {
      if (nextTimes({ cron, timezone: "UTC" }, new Date(), 1).length === 0)
        context.addIssue("never comes round. Check its day and month");
    } catch (error) {
      context.addIssue(`${rule} (${messageOf(error)})`);
    }
  });

const timezoneSchema = z
  .string()
  .trim()
  .refine(
    (timeZone) => succeeds(() => new Intl.DateTimeFormat("en", { timeZone })),
    "must be a time zone, such as Europe/Berlin",
  );

const reportToSchema = sourceSchema.refine(
  (place) => place === "local" || isChannel(place) || succeeds(() => parseRef(place)),
  'must be "local", a thread, or a channel by its id, such as "slack:C123". Remove it to create an issue each time',
);

export const autopilotSchema = z
  .strictObject({
    /** An agent or a squad. */
    agent: nameSchema,
    instructions: z.string().trim().min(1).max(16_000, "is over 16,000 characters. Move the rest to a skill"),
    cron: cronSchema.optional(),
    timezone: timezoneSchema.default("UTC"),
    webhook: z
      .strictObject({
        secret: z
          .string()
          .trim()
          // biome-ignore lint/suspicious/noTemplateCurlyInString: it shows the configuration's own syntax
          .regex(/^\$\{\w+\}$/, 'must name a variable of the bot, such as "${DEPLOY_HOOK_SECRET}"'),
      })
      .optional(),
    /** Unset: each firing creates an issue and assigns it. */
    report_to: reportToSchema.optional(),
    issue: z
      .strictObject({
        title: z.string().trim().min(1).max(200).optional(),
        priority: z.enum(PRIORITIES).optional(),
        labels: z.array(z.string()).default([]),
      })
      .optional(),
    project: nameSchema.optional(),
    /** A key under `people`: on whose behalf it runs. Unset: the operator's. */
    owner: nameSchema.optional(),
  })
  .refine(({ report_to, issue }) => !report_to || !issue, {
    path: ["issue"],
    error: "cannot be used with report_to: an autopilot creates an issue or reports. Remove one",
  });
export type AutopilotConfig = z.infer<typeof autopilotSchema>;

/** Discord spells channels and threads alike; its connector tells them apart. */
export function isChannel(place: string): boolean {
  return /^(slack:\w+|discord:\d+)$/.test(place);
}

function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}
