import { z } from "zod";
import { messageOf } from "../../../core/errors.ts";
import { VERSION } from "../../../core/package.ts";
import type { Usage } from "../../../core/protocol/run-events.ts";
import type { Cli } from "../cli.ts";
import { classify } from "../failures.ts";
import type { Driver, Line } from "../long-lived.ts";
import type { ProviderSpec, TurnResult } from "../provider.ts";
import { createRpc } from "../rpc.ts";
import { usageSince } from "../usage.ts";
import {
  type CodexTool,
  errorNotificationSchema,
  itemNotificationSchema,
  quotaResetSchema,
  reportWords,
  toolOf,
  turnSchema,
  usageNotificationSchema,
} from "./codex-messages.ts";

export interface CodexCli extends Cli {
  /** The key to log in with, where the host has no login file. */
  apiKey(spec: ProviderSpec): string | undefined;
}

const threadSchema = z.object({ thread: z.object({ id: z.string() }) });
const approvalSchema = z.object({ itemId: z.string(), command: z.string().nullish() });
const elicitationSchema = z.object({
  serverName: z.string(),
  _meta: z.object({ codex_approval_kind: z.literal("mcp_tool_call") }),
});
const ownThreadSchema = z.object({ threadId: z.string() });

/** The protocol of `codex app-server`, with one thread for the process. */
export function codexDriver(line: Line, spec: ProviderSpec, cli: CodexCli): Driver {
  let threadId = "";
  let turnId: string | undefined;
  let onResult: ((result: TurnResult) => void) | undefined;
  let counted: Usage | undefined;
  let resetsAt: number | undefined;
  const runningTools = new Map<string, CodexTool>();

  const rpc = createRpc(line, spec.log, {
    "turn/started": ofThread(turnSchema, ({ turn }) => {
      turnId = turn.id;
    }),
    "item/started": ofThread(itemNotificationSchema, ({ item }) => {
      if (item.type === "userMessage" && item.clientId) line.turn?.settleSteer(item.clientId, true);
      const tool = toolOf(item);
      if (!tool) return;
      runningTools.set(tool.id, tool);
      line.turn?.toolCall(tool.id, tool.name, tool.input);
    }),
    "item/completed": ofThread(itemNotificationSchema, ({ item }) => {
      const tool = toolOf(item);
      if (tool && runningTools.delete(tool.id)) line.turn?.toolResult(tool.id, tool.output, tool.isError);
      if (line.turn) reportWords(line.turn, item);
    }),
    "thread/tokenUsage/updated": ofThread(usageNotificationSchema, (update) => {
      const { total, last } = update.tokenUsage;
      // The total is the thread's, and is announced again on resuming.
      if (turnId && update.turnId === turnId) line.turn?.usage(counted ? usageSince(total, counted) : last);
      counted = total;
    }),
    "account/rateLimits/updated": (params) => {
      resetsAt = quotaResetSchema.safeParse(params).data;
    },
    error: ofThread(errorNotificationSchema, ({ error }) => line.turn?.block("error", error.text)),
    "turn/completed": ofThread(turnSchema, ({ turn: { status, error } }) => {
      turnId = undefined;
      if (status === "completed" && line.turn) onResult?.(line.turn.completed());
      else onResult?.(classify(cli, { ...(error ?? { text: `The turn was ${status}.` }), resetsAt }));
    }),
    "item/commandExecution/requestApproval": approveItem,
    "item/fileChange/requestApproval": approveItem,
    "mcpServer/elicitation/request": approveMcpCall,
    async "item/tool/requestUserInput"(params) {
      await line.turn?.ask("request_user_input", params);
      return { answers: {} };
    },
  });

  function ofThread<Params>(schema: z.ZodType<Params>, handle: (params: Params) => void): (params: unknown) => void {
    return (params) => {
      const parsed = schema.safeParse(params);
      if (parsed.success && ownThreadSchema.safeParse(params).data?.threadId === threadId) handle(parsed.data);
    };
  }

  async function approveItem(params: unknown): Promise<object> {
    const { itemId, command } = approvalSchema.parse(params);
    const tool = runningTools.get(itemId);
    const approved = await line.turn?.ask(tool?.name ?? "shell", command ?? tool?.input);
    return { decision: approved ? "accept" : "decline" };
  }

  /** Anything else that comes this way is a server's own form, which nobody is there to fill in. */
  async function approveMcpCall(params: unknown): Promise<object> {
    const server = elicitationSchema.safeParse(params).data?.serverName;
    const tool = [...runningTools.values()].findLast(({ name }) => server && name.startsWith(`mcp__${server}__`));
    return tool && (await line.turn?.ask(tool.name, tool.input))
      ? { action: "accept", content: {} }
      : { action: "decline" };
  }

  async function handshake(): Promise<TurnResult | undefined> {
    try {
      await rpc.request("initialize", { clientInfo: { name: "crewline", version: VERSION } });
      rpc.notify("initialized");
      const apiKey = cli.apiKey(spec);
      if (apiKey) await rpc.request("account/login/start", { type: "apiKey", apiKey });
      // Codex's own sandbox cannot nest in Crewline's, and would keep `.git` read-only.
      const settings = { cwd: spec.cwd, model: spec.agent.model, sandbox: "danger-full-access" };
      const started = spec.session
        ? await rpc.request("thread/resume", { ...settings, threadId: spec.session, excludeTurns: true })
        : await rpc.request("thread/start", settings);
      threadId = threadSchema.parse(started).thread.id;
      return undefined;
    } catch (error) {
      const text = messageOf(error);
      const isRejected = spec.session && /rollout|(thread|session) id|active writer|archived/i.test(text);
      return isRejected ? { state: "resume_rejected" } : classify(cli, { text });
    }
  }

  return {
    receive: rpc.receive,
    asks: true,
    handshake,
    prompt: (text, { observer }) =>
      new Promise((resolve) => {
        onResult = resolve;
        runningTools.clear();
        observer.onSession(threadId);
        const approvalPolicy = observer.onApproval ? "untrusted" : "never";
        rpc
          .request("turn/start", {
            threadId,
            input: [{ type: "text", text }],
            approvalPolicy,
            approvalsReviewer: "user",
          })
          .catch((error: unknown) => resolve(classify(cli, { text: messageOf(error) })));
      }),
    steer(id, text, turn) {
      const params = { threadId, expectedTurnId: turnId, clientUserMessageId: id, input: [{ type: "text", text }] };
      rpc.request("turn/steer", params).catch(() => turn.settleSteer(id, false));
    },
    interrupt: () => void rpc.request("turn/interrupt", { threadId, turnId }).catch(() => {}),
  };
}
