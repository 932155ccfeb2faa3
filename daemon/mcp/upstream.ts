import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import { McpError, type Request, type Result, ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { mcpUrlProblem, type RemoteMcpServer } from "../../core/config/mcp.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { VERSION } from "../../core/package.ts";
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
      const transport = client?.transport as StreamableHTTPClientTransport | undefined;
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
  const client = new Client({ name: "crewline", version: VERSION });
  client.onclose = onClose;
  // The SDK would leave a call waiting for an answer that can no longer come.
  client.onerror = ({ message }) => {
    if (message.startsWith("SSE stream disconnected")) void client.close();
  };
  const fetch = upstreamFetch(internal);
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    // Notifications are not passed on, so their standing stream is declined.
    fetch: async (target, init) =>
      init?.method === "GET" && !new Headers(init.headers).has("last-event-id")
        ? new Response(null, { status: 405 })
        : fetch(target, init),
  });
  await client.connect(transport, { timeout: CONNECT_TIMEOUT_MS });
  return client;
}

function unreachable(name: string, error: unknown): UserError {
  const status = error instanceof StreamableHTTPError ? error.code : undefined;
  const reason =
    status === 401 || status === 403 ? `it refused the login (HTTP ${status}). Check its headers` : messageOf(error);
  return new UserError(`Cannot use the MCP server ${name}: ${reason}`, { status: 502 });
}
