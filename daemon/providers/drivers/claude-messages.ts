import { z } from "zod";
import type { Usage } from "../../../core/protocol/run-events.ts";
import { countSchema } from "../usage.ts";

const blockSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("thinking"), thinking: z.string() }),
  z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.unknown().optional() }),
  z.object({
    type: z.literal("tool_result"),
    tool_use_id: z.string(),
    content: z.unknown().optional(),
    is_error: z.boolean().catch(false),
  }),
]);

const contentSchema = z.object({
  type: z.enum(["assistant", "user"]),
  message: z.object({ content: z.array(blockSchema.optional().catch(undefined)) }),
  /** Set where the text is the CLI's notice of an API error. */
  error: z.string().nullish(),
});
export type ClaudeContent = z.infer<typeof contentSchema>;

const toolUseSchema = z.object({ tool_name: z.string(), tool_input: z.unknown().optional() });
const requestSchema = z.discriminatedUnion("subtype", [
  z.object({ subtype: z.literal("hook_callback"), tool_use_id: z.string().optional(), input: toolUseSchema }),
  z.object({
    subtype: z.literal("can_use_tool"),
    tool_use_id: z.string().optional(),
    tool_name: z.string(),
    input: z.unknown().optional(),
  }),
]);
export type ClaudeRequest = z.infer<typeof requestSchema>;

const modelUsageSchema = z.object({
  inputTokens: countSchema,
  outputTokens: countSchema,
  cacheReadInputTokens: countSchema,
  cacheCreationInputTokens: countSchema,
  costUSD: countSchema,
});

const resultSchema = z.object({
  type: z.literal("result"),
  subtype: z.string().catch(""),
  is_error: z.boolean().catch(false),
  result: z.string().catch(""),
  errors: z.array(z.string()).catch([]),
  api_error_status: z.number().nullish().catch(undefined),
  terminal_reason: z.string().catch(""),
  usage: z
    .object({
      input_tokens: countSchema,
      output_tokens: countSchema,
      cache_read_input_tokens: countSchema,
      cache_creation_input_tokens: countSchema,
    })
    .optional()
    .catch(undefined),
  model_usage_since_last_result: z.record(z.string(), modelUsageSchema).optional().catch(undefined),
});
export type ClaudeResult = z.infer<typeof resultSchema>;

/** The messages of Claude Code's stream-json output that matter here. */
export const claudeMessageSchema = z.discriminatedUnion("type", [
  contentSchema,
  resultSchema,
  z.object({
    type: z.literal("system"),
    subtype: z.string(),
    session_id: z.string(),
    error: z.string().catch("unknown"),
  }),
  z.object({ type: z.literal("command_lifecycle"), command_uuid: z.string(), state: z.string() }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: z.object({ status: z.string(), resetsAt: z.number().optional() }),
  }),
  z.object({
    type: z.literal("control_request"),
    request_id: z.string(),
    request: requestSchema.optional().catch(undefined),
  }),
  z.object({ type: z.literal("control_response"), response: z.object({ error: z.string().optional() }) }),
]);

/** The turn's own share. The counts by model include sub-agents and cost, but older versions lack them. */
export function usagesOf({ model_usage_since_last_result: byModel, usage }: ClaudeResult): Usage[] {
  if (byModel) {
    return Object.values(byModel).map((model) => ({
      input: model.inputTokens,
      output: model.outputTokens,
      cacheRead: model.cacheReadInputTokens,
      cacheWrite: model.cacheCreationInputTokens,
      costUsd: model.costUSD,
    }));
  }
  if (!usage) return [];
  const { input_tokens: input, output_tokens: output } = usage;
  return [{ input, output, cacheRead: usage.cache_read_input_tokens, cacheWrite: usage.cache_creation_input_tokens }];
}
