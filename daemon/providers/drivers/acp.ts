import { JSONRPCErrorException } from "json-rpc-2.0";
import { z } from "zod";
import { classify, failed, failureOf, hasKind } from "../failures.ts";
import type { Driver, Line } from "../long-lived.ts";
import type { ProviderSpec, TurnResult } from "../provider.ts";
import { createRpc } from "../rpc.ts";
import type { Turn } from "../turn.ts";
import { NO_USAGE, usageSince } from "../usage.ts";
import { type AcpSessionCli, configure, initialize, sessionParams } from "./acp-session.ts";
import { type AcpQuirks, AcpUpdates, acpUsageSchema, commonName, toolCallSchema, usageOf } from "./acp-updates.ts";

export interface AcpCli extends AcpSessionCli, AcpQuirks {
  /** Whether the brief goes ahead of a process's first prompt, because it may not read the file. */
  inlinesBrief?: boolean;
}

const AUTHENTICATION_REQUIRED = -32000;

const permissionSchema = z.object({
  toolCall: toolCallSchema,
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
});
const resultSchema = z.object({ stopReason: z.string(), usage: acpUsageSchema.nullish().catch(undefined) });
const detailsSchema = z.object({ details: z.string().optional(), errorName: z.string().optional() });

/** The Agent Client Protocol, with one session for the process. */
export function acpDriver(line: Line, spec: ProviderSpec, cli: AcpCli): Driver {
  let sessionId = "";
  /** Unset between turns, which drops the history that `session/load` replays. */
  let updates: AcpUpdates | undefined;
  let counted = NO_USAGE;
  let unsentBrief = cli.inlinesBrief && spec.brief ? [spec.brief] : [];

  const rpc = createRpc(line, spec.log, {
    "session/update": (params) => updates?.read(params),
    "session/request_permission": async (params) => {
      const { toolCall, options } = permissionSchema.parse(params);
      const tool = updates?.track(toolCall, true);
      const approved = tool && (await line.turn?.ask(commonName(toolCall) ?? tool.name, tool.input));
      const kinds = approved ? ["allow_once", "allow_always"] : ["reject_once", "reject_always"];
      const [option] = kinds.flatMap((kind) => options.filter((candidate) => candidate.kind === kind));
      return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
    },
  });

  async function handshake(): Promise<TurnResult | undefined> {
    const resume = await initialize(rpc);
    let session: unknown;
    if (spec.session) {
      if (!resume) return { state: "resume_rejected" };
      sessionId = spec.session;
      try {
        session = await rpc.request(resume, { ...sessionParams(spec, cli), sessionId });
      } catch (error) {
        const refusal = explain(error);
        const isOtherFault = hasKind(refusal, "login") || hasKind(refusal, "provider_unavailable");
        return isOtherFault ? refusal : { state: "resume_rejected" };
      }
    } else {
      session = await rpc.request("session/new", sessionParams(spec, cli));
      sessionId = z.object({ sessionId: z.string() }).parse(session).sessionId;
    }
    await configure(rpc, spec, cli, sessionId, session);
    return undefined;
  }

  async function prompt(text: string, turn: Turn): Promise<TurnResult> {
    const reader = new AcpUpdates(turn, cli);
    updates = reader;
    turn.observer.onSession(sessionId);
    const blocks = [...unsentBrief, text].map((block) => ({ type: "text", text: block }));
    unsentBrief = [];
    const response = await rpc.request("session/prompt", { sessionId, prompt: blocks }).finally(() => {
      updates = undefined;
    });
    const { stopReason, usage } = resultSchema.parse(response);
    const total = usage && cli.resultUsage !== "unusable" ? usageOf(usage, cli) : counted;
    const share = usageSince(total, counted);
    if (cli.resultUsage === "process") counted = total;
    turn.usage(share);

    // Tokens spent on a turn without tools show that the model itself said it.
    const isModelsOwn = !turn.usedTool && share.output > 0;
    if (reader.errorNotice && !isModelsOwn) return classify(cli, { text: reader.errorNotice });
    if (stopReason === "end_turn") return turn.completed();
    if (stopReason === "max_turn_requests") return classify(cli, { text: "", cause: "steps" });
    if (stopReason === "max_tokens") return classify(cli, { text: "", cause: "overflow" });
    return failed("error", `${cli.title} stopped without finishing (${stopReason}).`);
  }

  function explain(error: unknown): TurnResult {
    if (!(error instanceof JSONRPCErrorException)) return failureOf(error);
    const { details, errorName } = detailsSchema.safeParse(error.data).data ?? {};
    const text = details ?? (typeof error.data === "string" ? error.data : error.message);
    const needsLogin = error.code === AUTHENTICATION_REQUIRED && /auth|log ?in|key/i.test(text);
    return classify(cli, {
      text: errorName ? `${text} (${errorName})` : text,
      status: error.code >= 400 ? error.code : undefined,
      cause: needsLogin || errorName === "ProviderAuthError" ? "login" : undefined,
    });
  }

  return {
    receive: rpc.receive,
    asks: true,
    handshake: () => handshake().catch(explain),
    prompt: (text, turn) => prompt(text, turn).catch(explain),
    interrupt: () => rpc.notify("session/cancel", { sessionId }),
  };
}
