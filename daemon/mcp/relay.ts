import type { IncomingMessage, ServerResponse } from "node:http";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import {
  CancelledNotificationSchema,
  ErrorCode,
  McpError,
  type Progress,
  type Request,
  type Result,
} from "@modelcontextprotocol/sdk/types.js";
import type { RemoteMcpServer } from "../../core/config/mcp.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { VERSION } from "../../core/package.ts";
import type { Redactor } from "../../core/redaction.ts";
import { applyPins, listTools } from "./pins.ts";
import { createUpstream } from "./upstream.ts";

/** A backstop: the provider has its own limit, and hangs up when it is reached. */
const CALL_TIMEOUT_MS = 4 * 3_600_000;

const FORWARDED =
  /^(?:(?:tools|prompts|resources|resources\/templates)\/list|tools\/call|prompts\/get|resources\/read)$/;

/** Speaks for one remote server to one provider process. No header passes through it in either direction. */
export interface Relay {
  /** `admit` throws if the process may not use that method now. */
  handle(request: IncomingMessage, response: ServerResponse, admit: (method: string) => void): Promise<void>;
  close(): Promise<void>;
}

/** `credentials` masks the server's own secrets, should it repeat them in an answer. */
export function createRelay(name: string, server: RemoteMcpServer, credentials: Redactor, log: Logger): Relay {
  const upstream = createUpstream(name, server);
  // Each HTTP request has a server of its own, and a cancellation arrives in another.
  const inFlight = new Map<unknown, Server>();

  async function forward(request: Request, options: RequestOptions): Promise<Result> {
    if (!FORWARDED.test(request.method)) throw new McpError(ErrorCode.MethodNotFound, "Method not found");
    if (!server.pins || !request.method.startsWith("tools/")) return upstream.request(request, options);
    // Listed again for every call, since a server can change a tool at any time.
    const { allowed, drifted } = applyPins(await listTools(upstream), server.pins);
    if (drifted.length > 0)
      log.warn({ server: name, tools: drifted }, "Pinned MCP tools have changed, and are refused");
    if (request.method === "tools/list") return { tools: allowed };
    const tool = String(request.params?.name);
    if (allowed.some((each) => each.name === request.params?.name)) return upstream.request(request, options);
    const reason = drifted.includes(tool) ? "has changed since it was pinned" : "is not among the pinned tools";
    throw new UserError(`The tool ${tool} ${reason}. An operator can review it and run: crewline mcp pin ${name}`);
  }

  return {
    async handle(request, response, admit) {
      const client = await upstream.connect();
      // Their options promise notifications, which are not passed on.
      const offered = Object.keys(client.getServerCapabilities() ?? {}).filter((key) => FORWARDED.test(`${key}/list`));
      const local = new Server(
        { name, version: VERSION },
        {
          capabilities: Object.fromEntries(offered.map((key) => [key, {}])),
          instructions: credentials.redactJson(client.getInstructions()),
        },
      );
      local.setNotificationHandler(CancelledNotificationSchema, ({ params }) =>
        inFlight.get(params.requestId)?.close(),
      );
      local.fallbackRequestHandler = async ({ method, params }, { requestId, signal, sendNotification }) => {
        const progressToken = params?._meta?.progressToken;
        const onprogress = (progress: Progress): void => {
          if (progressToken === undefined) return;
          const update = { ...credentials.redactJson(progress), progressToken };
          sendNotification({ method: "notifications/progress", params: update }).catch(() => undefined);
        };
        inFlight.set(requestId, local);
        try {
          admit(method);
          return credentials.redactJson(
            await forward({ method, params }, { signal, onprogress, timeout: CALL_TIMEOUT_MS }),
          );
        } catch (error) {
          const message = credentials.redact(messageOf(error).replace(/^MCP error -?\d+: /, ""));
          throw Object.assign(new Error(message), error instanceof McpError && { code: error.code });
        } finally {
          inFlight.delete(requestId);
        }
      };
      // Closing cancels the request upstream, if the provider hung up before its answer.
      response.once("close", () => local.close());
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await local.connect(transport);
      await transport.handleRequest(request, response);
    },
    close: upstream.close,
  };
}
