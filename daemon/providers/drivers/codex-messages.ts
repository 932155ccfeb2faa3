import { z } from "zod";
import type { Cause, Report } from "../failures.ts";
import type { Turn } from "../turn.ts";
import { countSchema, withoutCachedInput } from "../usage.ts";

const tool = { id: z.string(), status: z.string().catch("completed") };
const itemSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("userMessage"), clientId: z.string().nullish() }),
  z.object({ type: z.literal("agentMessage"), text: z.string(), phase: z.string().nullish() }),
  z.object({ type: z.literal("reasoning"), summary: z.array(z.string()), content: z.array(z.string()).catch([]) }),
  z.object({
    type: z.literal("commandExecution"),
    ...tool,
    command: z.string(),
    aggregatedOutput: z.string().nullish(),
  }),
  z.object({ type: z.literal("fileChange"), ...tool, changes: z.array(z.object({ path: z.string() })) }),
  z.object({ type: z.literal("webSearch"), ...tool, query: z.string().catch("") }),
  z.object({
    type: z.literal("mcpToolCall"),
    ...tool,
    server: z.string(),
    tool: z.string(),
    arguments: z.unknown().optional(),
    result: z.object({ content: z.unknown().optional() }).nullish(),
    error: z.object({ message: z.string() }).nullish(),
  }),
]);
export type CodexItem = z.infer<typeof itemSchema>;
export const itemNotificationSchema = z.object({ item: itemSchema });

export interface CodexTool {
  id: string;
  name: string;
  input: unknown;
  output?: unknown;
  isError: boolean;
}

export function toolOf(item: CodexItem): CodexTool | undefined {
  if (!("status" in item)) return undefined;
  const call = { id: item.id, isError: item.status !== "completed" };
  switch (item.type) {
    case "commandExecution":
      return { ...call, name: "shell", input: item.command, output: item.aggregatedOutput };
    case "fileChange":
      return { ...call, name: "apply_patch", input: item.changes.map((change) => change.path).join("\n") };
    case "webSearch":
      return { ...call, name: "web_search", input: item.query };
    case "mcpToolCall": {
      const output = item.error?.message ?? item.result?.content;
      return { ...call, name: `mcp__${item.server}__${item.tool}`, input: item.arguments, output };
    }
  }
}

export function reportWords(turn: Turn, item: CodexItem): void {
  if (item.type === "reasoning") turn.block("thinking", [...item.summary, ...item.content].join("\n\n"));
  if (item.type !== "agentMessage") return;
  if (item.phase === "commentary") turn.observer.onEvent({ type: "text", text: item.text });
  else turn.block("text", item.text);
}

const tokensSchema = z
  .object({
    inputTokens: countSchema,
    outputTokens: countSchema,
    cachedInputTokens: countSchema,
    cacheWriteInputTokens: countSchema,
  })
  .transform(({ inputTokens: input, outputTokens: output, cachedInputTokens, cacheWriteInputTokens }) =>
    withoutCachedInput({ input, output, cacheRead: cachedInputTokens, cacheWrite: cacheWriteInputTokens }),
  );
export const usageNotificationSchema = z.object({
  turnId: z.string().nullish(),
  tokenUsage: z.object({ total: tokensSchema, last: tokensSchema }),
});

const windowSchema = z.object({ usedPercent: countSchema, resetsAt: z.number().nullish() }).nullish();
/** When the last of the full windows resets, in epoch milliseconds. */
export const quotaResetSchema = z
  .object({ rateLimits: z.object({ primary: windowSchema, secondary: windowSchema }) })
  .transform(({ rateLimits: { primary, secondary } }) => {
    const resets = [primary, secondary].map((window) => (window && window.usedPercent >= 100 && window.resetsAt) || 0);
    return (Math.max(...resets) || primary?.resetsAt || 0) * 1000 || undefined;
  });

const CAUSES: Record<string, Cause> = {
  contextWindowExceeded: "overflow",
  usageLimitExceeded: "quota",
  unauthorized: "login",
  modelNotFound: "model",
  rateLimitExceeded: "unavailable",
  serverOverloaded: "unavailable",
  internalServerError: "unavailable",
};
const httpErrorSchema = z.record(z.string(), z.object({ httpStatusCode: z.number().nullable() }));

const errorSchema = z
  .object({ message: z.string().catch(""), codexErrorInfo: z.unknown().optional() })
  .transform(({ message: text, codexErrorInfo: info }): Report => {
    if (typeof info === "string") return { text, cause: CAUSES[info], status: info === "badRequest" ? 400 : undefined };
    const [http] = Object.values(httpErrorSchema.safeParse(info).data ?? {});
    return { text, status: http?.httpStatusCode, cause: http?.httpStatusCode === null ? "unavailable" : undefined };
  });
export const errorNotificationSchema = z.object({ error: errorSchema });

export const turnSchema = z.object({
  turn: z.object({ id: z.string(), status: z.string(), error: errorSchema.nullish() }),
});
