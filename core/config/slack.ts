import { z } from "zod";
import { connectorFields, durationSchema } from "./values.ts";

export const slackSchema = z.strictObject({
  ...connectorFields,
  /** How often to look for messages that Slack did not push. */
  poll: durationSchema.prefault("5m"),
});
export type SlackConfig = z.infer<typeof slackSchema>;
