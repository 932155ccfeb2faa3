import { createHash } from "node:crypto";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { Upstream } from "./upstream.ts";

const MAX_PAGES = 100;

const toolSchema = z.looseObject({ name: z.string() });
const pageSchema = z.object({ tools: z.array(toolSchema), nextCursor: z.string().nullish() });
export type Tool = z.infer<typeof toolSchema>;

export async function listTools(upstream: Upstream): Promise<Tool[]> {
  const tools: Tool[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = pageSchema.parse(await upstream.request({ method: "tools/list", params: { cursor } }));
    tools.push(...page.tools);
    if (!page.nextCursor) return tools;
    cursor = page.nextCursor;
  }
  throw new UserError(`The MCP server lists more than ${MAX_PAGES} pages of tools.`);
}

/** Covers the description too: a model takes instructions from it. */
export function digestOf({ name, description, inputSchema, outputSchema }: Tool): string {
  const canonical = JSON.stringify({ name, description, inputSchema, outputSchema }, (_key, value) =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
  return `sha256:${createHash("sha256").update(canonical).digest("hex")}`;
}

/** Sorts a server's tools into those that may be used, and the names of pinned ones that have changed. */
export function applyPins(tools: Tool[], pins: Record<string, string>): { allowed: Tool[]; drifted: string[] } {
  const pinned = tools.filter(({ name }) => Object.hasOwn(pins, name));
  const drifted = pinned.filter((tool) => digestOf(tool) !== pins[tool.name]).map(({ name }) => name);
  return { allowed: pinned.filter(({ name }) => !drifted.includes(name)), drifted };
}
