import { z } from "zod";
import type { Cli } from "../cli.ts";
import { classify } from "../failures.ts";
import type { PrintDriver } from "../print-mode.ts";
import type { ProviderSpec, TurnResult } from "../provider.ts";
import type { Turn } from "../turn.ts";
import { countSchema } from "../usage.ts";

const toolSchema = z.object({
  args: z.unknown().optional(),
  result: z.looseObject({ success: z.unknown().optional() }).optional(),
});

const messageSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("system"), subtype: z.literal("init"), session_id: z.string() }),
  z.object({ type: z.literal("thinking"), text: z.string() }),
  z.object({
    type: z.literal("assistant"),
    message: z.object({ content: z.array(z.object({ text: z.string().catch("") })) }),
  }),
  z.object({
    type: z.literal("tool_call"),
    subtype: z.string(),
    call_id: z.string(),
    tool_call: z.record(z.string(), z.unknown()),
  }),
  z.object({ type: z.literal("error"), error: z.string().optional(), message: z.string().optional() }),
  z.object({
    type: z.literal("result"),
    is_error: z.boolean().catch(false),
    result: z.string().catch(""),
    usage: z
      .object({
        inputTokens: countSchema,
        outputTokens: countSchema,
        cacheReadTokens: countSchema,
        cacheWriteTokens: countSchema,
      })
      .optional(),
  }),
]);

/** The stream-json output of Cursor's CLI. */
export function cursorDriver(turn: Turn, _spec: ProviderSpec, cli: Cli): PrintDriver {
  function receive(raw: object): TurnResult | undefined {
    const message = messageSchema.safeParse(raw).data;
    switch (message?.type) {
      case "system":
        turn.observer.onSession(message.session_id);
        break;
      case "thinking":
        turn.stream("thinking", message.text);
        break;
      case "assistant":
        turn.block("text", message.message.content.map((block) => block.text).join(""));
        break;
      case "tool_call": {
        const key = Object.keys(message.tool_call).find((name) => name.endsWith("ToolCall")) ?? "function";
        const { args, result } = toolSchema.safeParse(message.tool_call[key]).data ?? {};
        if (message.subtype === "started") turn.toolCall(message.call_id, key.replace(/ToolCall$/, ""), args);
        else turn.toolResult(message.call_id, result?.success ?? result, result?.success === undefined);
        break;
      }
      case "error":
        turn.block("error", message.error ?? message.message ?? "");
        break;
      case "result":
        if (message.usage) {
          const { inputTokens: input, outputTokens: output, cacheReadTokens, cacheWriteTokens } = message.usage;
          turn.usage({ input, output, cacheRead: cacheReadTokens, cacheWrite: cacheWriteTokens });
        }
        // `result` runs together everything that the agent said, so the reply is its last message instead.
        return message.is_error ? classify(cli, { text: message.result }) : turn.completed();
    }
    return undefined;
  }

  return { input: (stdin) => ({ stdin }), receive };
}
