import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { apiOf, type Message, type ToolCall, USAGE_PER_REQUEST } from "./model-apis.ts";

export interface ModelRequest {
  /** `performance.now()` when it arrived. */
  at: number;
  headers: IncomingHttpHeaders;
  /** The whole body as sent: system prompt, history and tools. */
  raw: string;
  body: any;
  /** What the user said since the model's last final answer. */
  prompt: string;
  /** The outputs of the tools used since then. */
  toolResults: string[];
  tools: string[];
}

export type Reply =
  | string
  | {
      text?: string;
      thinking?: string;
      /** A command for the CLI's shell tool, whatever that is called. */
      shell?: string;
      tool?: ToolCall;
    }
  | { status: number; error: { message: string; [key: string]: unknown }; headers?: Record<string, string> };

export type Script = (request: ModelRequest) => Reply | Promise<Reply>;

/**
 * A model on loopback that speaks the Anthropic, OpenAI (responses and chat) and Gemini APIs.
 *
 *     startModel(({ toolResults }) => (toolResults.length ? `It says ${toolResults[0]}` : { shell: "cat README" }))
 */
export async function startModel(script: Script) {
  const requests: ModelRequest[] = [];
  const usage = { input: 0, output: 0, cacheRead: 0 };

  const server = createServer(async (incoming, response) => {
    const at = performance.now();
    const api = incoming.method === "POST" ? apiOf(incoming.url!) : undefined;
    const raw = await readText(incoming).catch(() => "");
    // 426 sends Codex from WebSockets to HTTP at once.
    if (!api || !raw) return void response.writeHead(incoming.headers.upgrade ? 426 : 404).end();
    const body = JSON.parse(raw);
    const request = { at, headers: incoming.headers, raw, body, tools: api.tools(body), ...turnOf(api.messages(body)) };

    // A call without tools is the CLI's own, for a title or a summary.
    const isAgent = request.tools.length > 0;
    if (isAgent) requests.push(request);
    const scripted = isAgent ? await script(request) : "Untitled";
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;

    if ("status" in reply) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      const error = "contents" in body ? { code: reply.status, ...reply.error } : reply.error;
      return void response.end(JSON.stringify({ type: "error", error }));
    }
    const spent = isAgent ? USAGE_PER_REQUEST : { input: 0, output: 0, cacheRead: 0 };
    for (const key of ["input", "output", "cacheRead"] as const) usage[key] += spent[key];
    const tool = reply.shell === undefined ? reply.tool : shellCall(request.tools, reply.shell);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(api.stream({ ...reply, tool }, spent, body).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** The agent's requests, oldest first. */
    requests,
    /** The tokens reported so far. */
    usage,
    async stop() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}

function turnOf(messages: Message[]) {
  const turn = messages.slice(messages.findLastIndex((message) => message.kind === "answer") + 1);
  const texts = (kind: Message["kind"]) => turn.filter((message) => message.kind === kind).map(({ text }) => text);
  return { prompt: texts("user").join("\n"), toolResults: texts("tool_result") };
}

function shellCall(tools: string[], command: string): ToolCall {
  if (tools.includes("exec_command")) return { name: "exec_command", input: { cmd: command, yield_time_ms: 30_000 } };
  const name = ["Bash", "bash", "run_shell_command", "exec"].find((candidate) => tools.includes(candidate));
  if (!name) throw new Error(`No shell among the tools: ${tools.join(", ")}`);
  return { name, input: name === "exec" ? { command } : { command, description: "Run a command" } };
}
