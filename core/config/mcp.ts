import { z } from "zod";
import { envSchema } from "./values.ts";

/** A program that runs beside the agent, or a remote server reached through the daemon's broker. */
export const mcpServerSchema = z.union([
  z.strictObject({ command: z.array(z.string()).min(1), env: envSchema.default({}) }),
  z.strictObject({
    url: z.string(),
    headers: envSchema.default({}),
    internal: z.boolean().default(false),
    /** Tool name to schema digest. When set, other tools are hidden. */
    pins: z.record(z.string(), z.string()).optional(),
  }),
]);
export type McpServer = z.infer<typeof mcpServerSchema>;
