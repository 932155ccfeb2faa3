import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport, SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { McpError, type Request, type Result, ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { mcpUrlProblem, type RemoteMcpServer } from "../../core/config/mcp.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { VERSION } from "../../core/package.ts";
import { unlessAborted } from "../workdirs/unless-aborted.ts";
import { upstreamFetch } from "./upstream-fetch.ts";

const CONNECT_TIMEOUT_MS = 20_000;

/** One session with a remote server, opened on first use and again after it is lost. */
export interface Upstream {
  connect(): Promise<Client>;
  /** Fails with the server's own `McpError`, or with a `UserError` if it could not be asked. */
  request(request: Request, options?: RequestOptions): Promise<Result>;
  close(): Promise<void>;
}

/** The server's `${VAR}`s must be resolved already. */
export function createUpstream(name: string, server: RemoteMcpServer): Upstream {
  let session: Promise<Client> | undefined;
  // Closing a replaced session at once would fail the other requests that are in flight on it.
  const retired: Client[] = [];

  function connect(): Promise<Client> {
    if (session) return session;
    const forget = (): void => {
      if (session === opening) session = undefined;
    };
    const opening = openSession(server, forget).catch((error) => {
      forget();
      throw unreachable(name, error);
    });
    session = opening;
    return opening;
  }

  async function send(request: Request, options: RequestOptions | undefined, mayRepeat: boolean): Promise<Result> {
    const used = connect();
    const client = await used;
    try {
      return await client.request(request, ResultSchema, options);
    } catch (error) {
      if (error instanceof McpError) throw error;
      // This is how servers refuse a session that they have forgotten, so the request was not carried out.
      const forgotten = error instanceof StreamableHTTPError && (error.code === 404 || error.code === 400);
      if (!forgotten || !client.transport?.sessionId || !mayRepeat) throw unreachable(name, error);
      if (session === used) session = undefined;
      retired.push(client);
      return send(request, options, false);
    }
  }

  return {
    connect,
    request: (request, options) => send(request, options, true),
    async close() {
      const client = await session?.catch(() => undefined);
      const transport = client?.transport instanceof StreamableHTTPClientTransport ? client.transport : undefined;
      const giveUp = setTimeout(() => client?.close(), 2000);
      await transport?.terminateSession().catch(() => undefined);
      clearTimeout(giveUp);
      await Promise.allSettled([client, ...retired].map((each) => each?.close()));
    },
  };
}

async function openSession({ url, headers, internal }: RemoteMcpServer, onClose: () => void): Promise<Client> {
  const problem = mcpUrlProblem(url, internal);
  if (problem) throw new Error(`its url ${problem}`);
  const fetch = upstreamFetch(internal);
  const requestInit = { headers };
  const streamable = new StreamableHTTPClientTransport(new URL(url), {
    requestInit,
    // Notifications are not passed on, so their standing stream is declined.
    fetch: async (target, init) =>
      init?.method === "GET" && !new Headers(init.headers).has("last-event-id")
        ? new Response(null, { status: 405 })
        : fetch(target, init),
  });
  return connectOver(streamable, onClose).catch((error: unknown) => {
    // By the protocol, a server that refuses the first POST like this may have the older transport.
    if (![400, 404, 405].includes(statusOf(error))) throw error;
    return connectOver(new SSEClientTransport(new URL(url), { requestInit, fetch }), onClose).catch((second: unknown) =>
      Promise.reject(isLoginRefused(second) ? second : error),
    );
  });
}

async function connectOver(transport: Transport, onClose: () => void): Promise<Client> {
  const client = new Client({ name: "crewline", version: VERSION });
  // The SDK would leave a call waiting for an answer that can no longer come.
  client.onerror = (error) => {
    if (error instanceof SseError || error.message.startsWith("SSE stream disconnected")) void client.close();
  };
  try {
    // The SDK's own limit does not cover the wait for the older transport's first event.
    await unlessAborted(client.connect(transport), AbortSignal.timeout(CONNECT_TIMEOUT_MS));
  } catch (error) {
    await client.close();
    throw error;
  }
  client.onclose = onClose;
  return client;
}

function statusOf(error: unknown): number {
  return (error instanceof StreamableHTTPError || error instanceof SseError ? error.code : undefined) ?? 0;
}

function isLoginRefused(error: unknown): boolean {
  return [401, 403].includes(statusOf(error));
}

function unreachable(name: string, error: unknown): UserError {
  const reason = isLoginRefused(error)
    ? `it refused the login (HTTP ${statusOf(error)}). Crewline does no OAuth login, so put an API key or token in its headers`
    : messageOf(error);
  return new UserError(`Cannot use the MCP server ${name}: ${reason}`, { status: 502 });
}
