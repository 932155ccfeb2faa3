import { z } from "zod";
import { statInside, writeInside } from "../../workdirs/safe-files.ts";
import { type Cli, runtimeFile } from "../cli.ts";
import { classify } from "../failures.ts";
import { parseObject } from "../json-lines.ts";
import { Output } from "../one-shot.ts";
import type { PrintDriver } from "../print-mode.ts";
import type { ProviderSpec, TurnResult } from "../provider.ts";
import type { Turn } from "../turn.ts";
import { countSchema } from "../usage.ts";

/** OpenClaw prints nothing until it has finished, so this plugin reports its tools. */
export const REPORTING_PLUGIN = `const print = (message) => process.stdout.write(JSON.stringify(message) + "\\n");
export default {
  id: "crewline",
  name: "Crewline",
  register(api) {
    api.on("before_tool_call", ({ toolCallId, toolName, params }) => {
      print({ report: "tool_call", toolCallId, toolName, params });
    });
    api.on("after_tool_call", ({ toolCallId, result, error }) => {
      print({ report: "tool_result", toolCallId, output: error ?? result?.content, isError: Boolean(error) });
    });
  },
};
`;

const reportSchema = z.discriminatedUnion("report", [
  z.object({ report: z.literal("tool_call"), toolCallId: z.string(), toolName: z.string(), params: z.unknown() }),
  z.object({
    report: z.literal("tool_result"),
    toolCallId: z.string(),
    output: z.unknown().optional(),
    isError: z.boolean(),
  }),
]);

const errorSchema = z.object({ message: z.string() }).optional();
const usageSchema = z.object({
  input: countSchema,
  output: countSchema,
  cacheRead: countSchema,
  cacheWrite: countSchema,
});
const documentSchema = z.object({
  payloads: z.array(z.object({ text: z.string().catch(""), isError: z.boolean().optional() })).catch([]),
  error: errorSchema,
  meta: z
    .object({
      error: errorSchema,
      finalAssistantVisibleText: z.string().optional(),
      agentMeta: z.object({ sessionId: z.string(), usage: usageSchema.optional(), costUsd: countSchema }).optional(),
    })
    .optional(),
});

/** `openclaw agent --json`, which ends with one indented document. */
export function openclawDriver(turn: Turn, spec: ProviderSpec, cli: Cli): PrintDriver {
  const document = new Output();
  // OpenClaw starts an empty session under an id that it does not know.
  const markerOf = (session: string): string => `.openclaw/crewline-sessions/${encodeURIComponent(session)}`;

  function finish(): TurnResult | undefined {
    const result = documentSchema.safeParse(parseObject(document.text.slice(document.text.search(/^\{$/m)))).data;
    if (!result) return undefined;
    const { sessionId, usage, costUsd } = result.meta?.agentMeta ?? {};
    if (sessionId) {
      writeInside(spec.home, markerOf(sessionId), "");
      turn.observer.onSession(sessionId);
    }
    if (usage) turn.usage({ ...usage, ...(costUsd && { costUsd }) });
    const last = result.payloads.at(-1);
    const error = (result.error ?? result.meta?.error)?.message ?? (last?.isError ? last.text : undefined);
    if (error !== undefined) return classify(cli, { text: error });
    turn.block("text", result.meta?.finalAssistantVisibleText ?? last?.text ?? "");
    return turn.completed();
  }

  return {
    knowsSession: (session) => statInside(spec.home, markerOf(session)) !== undefined,
    input: (prompt) => ({ args: ["--message-file", runtimeFile(spec, "prompt.md", prompt)] }),
    receive(raw) {
      const message = reportSchema.safeParse(raw).data;
      if (message?.report === "tool_call") turn.toolCall(message.toolCallId, message.toolName, message.params);
      if (message?.report === "tool_result") turn.toolResult(message.toolCallId, message.output, message.isError);
      return undefined;
    },
    receiveText: (line) => document.add(`${line}\n`),
    finish,
  };
}
