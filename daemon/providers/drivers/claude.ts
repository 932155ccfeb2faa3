import { randomUUID } from "node:crypto";
import type { Cli } from "../cli.ts";
import { type Cause, classify } from "../failures.ts";
import type { Driver, Line } from "../long-lived.ts";
import type { ProviderSpec, TurnResult } from "../provider.ts";
import { questionOf } from "../questions.ts";
import type { Turn } from "../turn.ts";
import {
  type ClaudeContent,
  type ClaudeRequest,
  type ClaudeResult,
  claudeMessageSchema,
  usagesOf,
} from "./claude-messages.ts";

const DENIED = "This was not approved. Do not try another way to do it.";
const ASKED = "Your question is posted in the thread. Your turn ends here; the answer will wake you.";
/** Crewline decides how long an approval may take. */
const HOOK_TIMEOUT_SECONDS = 24 * 60 * 60;
const MAX_REFUSED_LOGINS = 3;
const CAUSES: Record<string, Cause> = { prompt_too_long: "overflow", blocking_limit: "overflow", max_turns: "steps" };

/** Claude Code's stream-json protocol. */
export function claudeDriver(line: Line, spec: ProviderSpec, cli: Cli): Driver {
  let onHandshake: ((refusal?: TurnResult) => void) | undefined;
  let onResult: ((result: TurnResult) => void) | undefined;
  let quota: { resetsAt?: number } | undefined;
  /** Without these reports there is no telling whether a steer was taken. */
  let reportsLifecycle = false;
  let refusedLogins = 0;
  const approvedToolUses = new Set<string | undefined>();

  function receive(raw: object): void {
    const message = claudeMessageSchema.safeParse(raw).data;
    const { turn } = line;
    switch (message?.type) {
      case "control_response": {
        const { error } = message.response;
        onHandshake?.(error === undefined ? undefined : classify(cli, { text: error }));
        onHandshake = undefined;
        break;
      }
      case "control_request":
        void respond(message.request_id, message.request);
        break;
      case "system":
        if (message.subtype === "init") turn?.observer.onSession(message.session_id);
        if (message.subtype === "api_retry") onRetry(message.error);
        break;
      case "command_lifecycle":
        reportsLifecycle = true;
        if (message.state !== "queued") turn?.settleSteer(message.command_uuid, message.state === "started");
        break;
      case "rate_limit_event": {
        const { status, resetsAt } = message.rate_limit_info;
        quota = status === "rejected" ? { resetsAt: resetsAt && resetsAt * 1000 } : undefined;
        break;
      }
      case "assistant":
      case "user":
        refusedLogins = 0;
        if (turn) report(turn, message);
        break;
      case "result":
        if (turn) finish(turn, message);
        else onHandshake?.(spec.session ? { state: "resume_rejected" } : failureOf(message));
    }
  }

  /** Claude Code would try a refused login for minutes. A token refresh needs only one more try. */
  function onRetry(error: string): void {
    line.turn?.block("error", `Retrying the model request (${error}).`);
    refusedLogins = error === "authentication_failed" ? refusedLogins + 1 : 0;
    if (refusedLogins === MAX_REFUSED_LOGINS)
      onResult?.(classify(cli, { text: "Its key or token was refused.", cause: "login" }));
  }

  function finish(turn: Turn, result: ClaudeResult): void {
    for (const usage of usagesOf(result)) turn.usage(usage);
    turn.answer = result.result;
    if (result.is_error || result.subtype !== "success") onResult?.(failureOf(result));
    // A steer that came too late for this answer gets a result of its own.
    else if (!turn.hasWaitingSteers) onResult?.(turn.completed());
  }

  function failureOf(result: ClaudeResult): TurnResult {
    const status = result.api_error_status;
    const cause = quota && status === 429 ? "quota" : CAUSES[result.terminal_reason];
    const text = result.result || result.errors.join("\n") || result.subtype;
    return classify(cli, { text, status, cause, resetsAt: quota?.resetsAt });
  }

  async function respond(id: string, request: ClaudeRequest | undefined): Promise<void> {
    const outcome = request
      ? { subtype: "success", response: await decide(request) }
      : { subtype: "error", error: "Not supported" };
    line.send({ type: "control_response", response: { request_id: id, ...outcome } });
  }

  /** The hook sees every tool, even those that Claude Code would use unasked. Some get a second check after it. */
  async function decide(request: ClaudeRequest): Promise<object> {
    if (request.subtype === "hook_callback") {
      const approved = await line.turn?.ask(request.input.tool_name, request.input.tool_input);
      if (approved && request.tool_use_id) approvedToolUses.add(request.tool_use_id);
      const isQuestion = questionOf(request.input.tool_name, request.input.tool_input);
      const decision = approved
        ? { permissionDecision: "allow" }
        : { permissionDecision: "deny", permissionDecisionReason: isQuestion ? ASKED : DENIED };
      return { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision } };
    }
    const approved =
      approvedToolUses.has(request.tool_use_id) || (await line.turn?.ask(request.tool_name, request.input));
    return approved ? { behavior: "allow", updatedInput: request.input } : { behavior: "deny", message: DENIED };
  }

  function control(request: object): void {
    line.send({ type: "control_request", request_id: randomUUID(), request });
  }

  function say(uuid: string, text: string): void {
    // In the last block, `@path` would attach that file and a leading slash would run a command.
    const content = [text, "(End of message.)"].map((block) => ({ type: "text", text: block }));
    line.send({ type: "user", uuid, message: { role: "user", content } });
  }

  return {
    receive,
    asks: true,
    handshake: () =>
      new Promise((resolve) => {
        onHandshake = resolve;
        const hook = { hookCallbackIds: ["tool"], timeout: HOOK_TIMEOUT_SECONDS };
        control({ subtype: "initialize", hooks: { PreToolUse: [hook] } });
      }),
    prompt: (text) =>
      new Promise((resolve) => {
        onResult = resolve;
        approvedToolUses.clear();
        say(randomUUID(), text);
      }),
    steer: (id, text, turn) => (reportsLifecycle ? say(id, text) : turn.settleSteer(id, false)),
    interrupt: () => control({ subtype: "interrupt" }),
  };
}

function report(turn: Turn, { type, message, error }: ClaudeContent): void {
  for (const block of message.content) {
    if (block?.type === "text" && type === "assistant") turn.block(error ? "error" : "text", block.text);
    if (block?.type === "thinking") turn.block("thinking", block.thinking);
    if (block?.type === "tool_use") turn.toolCall(block.id, block.name, block.input);
    if (block?.type === "tool_result") turn.toolResult(block.tool_use_id, block.content, block.is_error);
  }
}
