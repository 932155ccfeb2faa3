import { z } from "zod";
import { connectorFields } from "./values.ts";

export const discordSchema = z.strictObject({ ...connectorFields });
export type DiscordConfig = z.infer<typeof discordSchema>;
