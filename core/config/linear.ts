import { z } from "zod";
import { connectorFields, durationSchema } from "./values.ts";

const teamKeySchema = z
  .string()
  .trim()
  .toUpperCase()
  .regex(/^[A-Z0-9]+$/, "must be a team's key, such as ENG in ENG-42");

export const linearSchema = z.strictObject({
  ...connectorFields,
  /** Unset: every team that the account can see. */
  teams: z.array(teamKeySchema).min(1).optional(),
  /** How often to ask for changes. Unset: 5 s, or a minute when webhooks bring them. */
  poll: durationSchema.optional(),
});
export type LinearConfig = z.infer<typeof linearSchema>;
