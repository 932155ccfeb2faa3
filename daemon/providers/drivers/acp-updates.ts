import { z } from "zod";
import type { Usage } from "../../../core/protocol/run-events.ts";
import type { Turn } from "../turn.ts";
import { countSchema, withoutCachedInput } from "../usage.ts";

/** Where a CLI departs from the Agent Client Protocol, or fills a gap in it. */
export interface AcpQuirks {
  /** What a prompt's result counts: that turn (the default), the whole process, or too little to be used. */
  resultUsage?: "turn" | "process" | "unusable";
  /** Whether `inputTokens` includes the cached ones. */
  countsCacheAsInput?: boolean;
  /** Whether a pending tool call is announced before its input is known. */
  announcesToolsEarly?: boolean;
  /** Whether its own notices and errors arrive as if the agent had said them. */
  speaksNotices?: boolean;
}

export const acpUsageSchema = z.object({
  inputTokens: countSchema,
  outputTokens: countSchema,
  totalTokens: countSchema,
  cachedReadTokens: countSchema,
  cachedWriteTokens: countSchema,
  costUsd: z.number().optional(),
});

export function usageOf(counts: z.infer<typeof acpUsageSchema>, quirks: AcpQuirks): Usage {
  const { inputTokens, outputTokens, cachedReadTokens: cacheRead, cachedWriteTokens: cacheWrite, costUsd } = counts;
  const reported = { input: inputTokens, output: outputTokens, cacheRead, cacheWrite };
  const usage = quirks.countsCacheAsInput ? withoutCachedInput(reported) : reported;
  // Thinking is billed as output, but some CLIs count it only in the total.
  const output = Math.max(outputTokens, counts.totalTokens - usage.input - cacheRead - cacheWrite);
  return { ...usage, output, ...(costUsd !== undefined && { costUsd }) };
}

const textSchema = z.object({ text: z.string().catch("") });
const geminiSchema = z.object({ mcp: z.object({ server_name: z.string(), tool_name: z.string() }).optional() });
const metaSchema = z
  .object({ usage: acpUsageSchema.optional(), toolName: z.string().optional(), "gemini-cli": geminiSchema.optional() })
  .nullish();
export const toolCallSchema = z.object({
  toolCallId: z.string(),
  title: z.string().nullish(),
  kind: z.string().nullish(),
  status: z.string().nullish(),
  rawInput: z.unknown().optional(),
  rawOutput: z.unknown().optional(),
  content: z.array(z.object({ content: textSchema.optional() })).nullish(),
  _meta: metaSchema.catch(undefined),
});
type ToolCall = z.infer<typeof toolCallSchema>;

/** The name that an agent's `approvals` would have for a tool, where the CLI's own may be only a title. */
export function commonName({ kind, _meta }: ToolCall): string | undefined {
  const mcp = _meta?.["gemini-cli"]?.mcp;
  if (mcp) return `mcp__${mcp.server_name}__${mcp.tool_name}`;
  if (kind === "execute") return "shell";
  return kind === "edit" || kind === "delete" || kind === "move" ? "edit" : _meta?.toolName;
}

const updateSchema = z.object({
  update: z.discriminatedUnion("sessionUpdate", [
    z.object({
      sessionUpdate: z.enum(["agent_message_chunk", "agent_thought_chunk"]),
      content: textSchema,
      _meta: metaSchema.catch(undefined),
    }),
    toolCallSchema.extend({ sessionUpdate: z.enum(["tool_call", "tool_call_update"]) }),
  ]),
});

interface Tool {
  name: string;
  input: unknown;
  output?: unknown;
  isAnnounced: boolean;
}

/** Reads one turn's `session/update` notifications. */
export class AcpUpdates {
  /** The last thing said, if it looks like the CLI's own error. */
  errorNotice: string | undefined;
  readonly #turn: Turn;
  readonly #quirks: AcpQuirks;
  readonly #tools = new Map<string, Tool>();

  constructor(turn: Turn, quirks: AcpQuirks) {
    this.#turn = turn;
    this.#quirks = quirks;
  }

  read(params: unknown): void {
    const update = updateSchema.safeParse(params).data?.update;
    if (!update) return;
    if ("toolCallId" in update) {
      this.errorNotice = undefined;
      this.track(update, !this.#quirks.announcesToolsEarly || (update.status ?? "pending") !== "pending");
      return;
    }
    const { text } = update.content;
    if (update._meta?.usage) this.#turn.usage(usageOf(update._meta.usage, this.#quirks));
    if (update.sessionUpdate === "agent_thought_chunk") this.#turn.stream("thinking", text);
    else if (text) this.#say(text);
  }

  /** Updates carry only the fields that changed. */
  track(call: ToolCall, hasInput: boolean): Tool {
    const id = call.toolCallId;
    const name = call.kind === "execute" ? "shell" : (call._meta?.toolName ?? call.title ?? "tool");
    const tool = this.#tools.get(id) ?? { name, input: call.title, isAnnounced: false };
    this.#tools.set(id, tool);
    tool.input = call.rawInput ?? tool.input;
    tool.output = call.content?.flatMap((block) => block.content ?? []) ?? call.rawOutput ?? tool.output;
    if (hasInput && !tool.isAnnounced) {
      tool.isAnnounced = true;
      this.#turn.toolCall(id, tool.name, tool.input);
    }
    if (call.status === "completed" || call.status === "failed") {
      this.#turn.toolResult(id, tool.output, call.status === "failed");
      tool.output = undefined;
    }
    return tool;
  }

  /** A model's words arrive in small pieces, and a notice whole. */
  #say(text: string): void {
    const notice = this.#quirks.speaksNotices ? /^(Info|Warning|Error): (.{20,})/s.exec(text) : null;
    this.errorNotice = notice?.[1] === "Error" ? notice[2] : undefined;
    if (notice && !this.errorNotice) this.#turn.block("error", text);
    else this.#turn.stream("text", text);
  }
}
