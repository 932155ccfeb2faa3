import { z } from "zod";
import { envSchema } from "./values.ts";

const localServerSchema = z.strictObject({ command: z.array(z.string()).min(1), env: envSchema.default({}) });

const remoteServerSchema = z
  .strictObject({
    url: z.string().trim(),
    headers: envSchema.default({}),
    /** Allows plain HTTP, private addresses, and redirects within the same origin. */
    internal: z.boolean().default(false),
    /** Tool name to digest. When set, other tools are hidden. */
    pins: z
      .record(z.string(), z.string().regex(/^sha256:[0-9a-f]{64}$/, "must be a digest written by `crewline mcp pin`"))
      .optional(),
  })
  .superRefine(({ url, internal, headers }, context) => {
    // The host checks a URL with a variable once it has resolved it.
    const message = url.includes("${") ? undefined : mcpUrlProblem(url, internal);
    if (message) context.addIssue({ code: "custom", path: ["url"], message });
    for (const name of Object.keys(headers).filter((name) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name))) {
      context.addIssue({ code: "custom", path: ["headers", name], message: "is not the name of an HTTP header" });
    }
  });

/** A program that runs beside the agent, or a remote server reached through the daemon's broker. */
export const mcpServerSchema = z.union([localServerSchema, remoteServerSchema]);
export type McpServer = z.infer<typeof mcpServerSchema>;
export type RemoteMcpServer = z.infer<typeof remoteServerSchema>;

/** What is wrong with a remote server's URL, worded to follow `url`. It never quotes the URL, which may hold a key. */
export function mcpUrlProblem(text: string, internal: boolean): string | undefined {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) return "must look like https://mcp.example.com/mcp";
  if (url.username || url.password) return "must not hold a login. Put it under headers";
  if (url.protocol === "http:" && !internal) return "must use https, unless the server is marked internal: true";
  return undefined;
}
