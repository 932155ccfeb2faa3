import { z } from "zod";
import { connectorFields, durationSchema } from "./values.ts";

const idSchema = z
  .string()
  .trim()
  .regex(/^\d+$/, "must be an id: turn on Developer Mode in Discord, then right-click and choose Copy ID");

export const discordSchema = z.strictObject({
  ...connectorFields,
  /** Unset: the servers that the bot was in when it first connected. */
  servers: z.array(idSchema).min(1).optional(),
  /** Trusted beside each server's owner and administrators. */
  trusted_roles: z.array(idSchema).default([]),
  trusted_users: z.array(idSchema).default([]),
  /** How often to look for messages that the gateway did not bring. */
  poll: durationSchema.prefault("60s"),
});
export type DiscordConfig = z.infer<typeof discordSchema>;
