import { z } from "zod";
import { connectorFields } from "./values.ts";

export const slackSchema = z.strictObject({ ...connectorFields });
export type SlackConfig = z.infer<typeof slackSchema>;
