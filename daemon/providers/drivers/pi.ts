import { z } from "zod";
import type { Cli } from "../cli.ts";
import { classify } from "../failures.ts";
import type { Driver, Line } from "../long-lived.ts";
import type { ProviderSpec, TurnResult } from "../provider.ts";
import type { Turn } from "../turn.ts";
import { countSchema } from "../usage.ts";

const blockSchema = z.object({ text: z.string().optional(), thinking: z.string().optional() });
const messageSchema = z.object({
  role: z.string(),
  content: z.union([z.string().transform((text): z.infer<typeof blockSchema>[] => [{ text }]), z.array(blockSchema)]),
  stopReason: z.string().optional(),
  errorMessage: z.string().optional(),
  usage: z
    .object({
      input: countSchema,
      output: countSchema,
      cacheRead: countSchema,
      cacheWrite: countSchema,
      cost: z.object({ total: countSchema }).optional(),
    })
    .optional(),
});

const lineSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("response"),
    command: z.string(),
    error: z.string().optional(),
    data: z.object({ sessionId: z.string(), messageCount: z.number() }).optional().catch(undefined),
  }),
  z.object({ type: z.literal("message_end"), message: messageSchema }),
  z.object({
    type: z.literal("tool_execution_start"),
    toolCallId: z.string(),
    toolName: z.string(),
    args: z.unknown(),
  }),
  z.object({
    type: z.literal("tool_execution_end"),
    toolCallId: z.string(),
    result: z.object({ content: z.unknown().optional() }).catch({}),
    isError: z.boolean().catch(false),
  }),
  z.object({ type: z.literal("agent_settled") }),
]);

/** Pi's RPC mode. */
export function piDriver(line: Line, spec: ProviderSpec, cli: Cli): Driver {
  let sessionId = "";
  let onHandshake: ((refusal?: TurnResult) => void) | undefined;
  let onResult: ((result: TurnResult) => void) | undefined;
  /** Of the latest model request; Pi may yet retry it. */
  let error: string | undefined;
  /** The ids of what was sent and not yet echoed, oldest first. The prompt has none. */
  let unechoed: (string | undefined)[] = [];

  function receive(raw: object): void {
    const event = lineSchema.safeParse(raw).data;
    const { turn } = line;
    if (event?.type === "response" && event.command === "get_state") {
      sessionId = event.data?.sessionId ?? "";
      // Pi starts an empty session under an id that it does not know.
      if (!event.data) onHandshake?.(classify(cli, { text: event.error ?? "" }));
      else onHandshake?.(spec.session && event.data.messageCount === 0 ? { state: "resume_rejected" } : undefined);
    }
    if (!turn) return;
    switch (event?.type) {
      case "response":
        if (event.command === "prompt" && event.error) onResult?.(classify(cli, { text: event.error }));
        break;
      case "message_end":
        report(turn, event.message);
        break;
      case "tool_execution_start":
        turn.toolCall(event.toolCallId, event.toolName, event.args);
        break;
      case "tool_execution_end":
        turn.toolResult(event.toolCallId, event.result.content, event.isError);
        break;
      case "agent_settled":
        onResult?.(error === undefined ? turn.completed() : classify(cli, { text: error }));
    }
  }

  function report(turn: Turn, message: z.infer<typeof messageSchema>): void {
    const steer = message.role === "user" && unechoed.shift();
    if (steer) turn.settleSteer(steer, true);
    if (message.role !== "assistant") return;
    const hasFailed = message.stopReason === "error" || message.stopReason === "aborted";
    error = hasFailed ? (message.errorMessage ?? "") : undefined;
    if (error) turn.block("error", error);
    for (const { text, thinking } of hasFailed ? [] : message.content) {
      turn.block(text ? "text" : "thinking", text ?? thinking ?? "");
    }
    if (!message.usage) return;
    // A model without a price in Pi's list costs 0 there.
    const { cost, ...tokens } = message.usage;
    turn.usage({ ...tokens, ...(cost?.total && { costUsd: cost.total }) });
  }

  return {
    receive,
    asks: false,
    handshake: () =>
      new Promise((resolve) => {
        onHandshake = resolve;
        line.send({ type: "get_state" });
      }),
    prompt: (message, turn) =>
      new Promise((resolve) => {
        onResult = resolve;
        error = undefined;
        unechoed = [undefined];
        turn.observer.onSession(sessionId);
        line.send({ type: "prompt", message });
      }),
    steer(id, message) {
      unechoed.push(id);
      line.send({ type: "steer", message });
    },
    interrupt() {
      line.send({ type: "clear_queue" });
      line.send({ type: "abort" });
    },
  };
}
