import { z } from "zod";
import type { Cli } from "../cli.ts";
import { classify } from "../failures.ts";
import type { PrintDriver } from "../print-mode.ts";
import type { ProviderSpec, TurnResult } from "../provider.ts";
import type { Turn } from "../turn.ts";
import { countSchema } from "../usage.ts";

const stepSchema = z.object({
  step_index: countSchema,
  step_type: z.string(),
  state: z.string().catch("ACTIVE"),
  text_delta: z.string().catch(""),
  tool_name: z.string().catch("tool"),
  tool_info: z
    .object({
      parameters: z.unknown().optional(),
      output: z.unknown().optional(),
      error: z.object({ message: z.string() }).optional(),
    })
    .catch({}),
  usage: z.object({ input_tokens: countSchema, output_tokens: countSchema, cache_read_tokens: countSchema }).optional(),
});

const messageSchema = z.discriminatedUnion("event", [
  z.object({ event: z.literal("init"), conversation_id: z.string() }),
  z.object({ event: z.literal("step_update"), step_update: stepSchema }),
  z.object({
    event: z.literal("result"),
    result: z.object({ status: z.string(), response: z.string().catch(""), error: z.string().catch("") }),
  }),
]);

/** The stream-json input and output of Antigravity's CLI. */
export function antigravityDriver(turn: Turn, _spec: ProviderSpec, cli: Cli): PrintDriver {
  const announcedTools = new Set<string>();

  function receive(raw: object): TurnResult | undefined {
    const message = messageSchema.safeParse(raw).data;
    if (message?.event === "init") turn.observer.onSession(message.conversation_id);
    if (message?.event === "step_update") report(message.step_update);
    if (message?.event !== "result") return undefined;
    const { status, response, error } = message.result;
    if (status !== "SUCCESS") return classify(cli, { text: error || response || status });
    turn.endBlock();
    turn.answer ||= response;
    return turn.completed();
  }

  function report({
    step_index,
    step_type,
    state,
    text_delta,
    tool_name,
    tool_info,
    usage,
  }: z.infer<typeof stepSchema>): void {
    const id = String(step_index);
    if (step_type === "agent_response") turn.stream("text", text_delta);
    if (step_type === "tool" && !announcedTools.has(id)) {
      announcedTools.add(id);
      turn.toolCall(id, tool_name, tool_info.parameters);
    }
    if (state === "ACTIVE") return;
    if (step_type === "tool") turn.toolResult(id, tool_info.error?.message ?? tool_info.output, state !== "DONE");
    if (!usage) return;
    // The result's own usage is the whole conversation's.
    const { input_tokens: input, output_tokens: output, cache_read_tokens: cacheRead } = usage;
    turn.usage({ input, output, cacheRead, cacheWrite: 0 });
  }

  return {
    input: (content) => ({ stdin: `${JSON.stringify({ event: "user", message: { role: "user", content } })}\n` }),
    receive,
  };
}
