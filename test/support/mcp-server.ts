import { randomUUID } from "node:crypto";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { z } from "zod";
import { startHttpServer } from "./http-server.ts";

export const MCP_KEY = "upstream-key-for-tests";

/** A real MCP server with sessions, on loopback. It wants `MCP_KEY` as its bearer token. */
export async function startMcpServer() {
  const http = await startHttpServer();
  const sessions = new Map<string, WebStandardStreamableHTTPServerTransport>();
  const searches: { update(changes: { description: string }): void }[] = [];
  const state = { connections: 0, calls: [] as string[], description: "Searches the docs." };
  http.server.on("connection", () => state.connections++);

  function createServer() {
    const server = new McpServer({ name: "docs", version: "1" }, { instructions: "Search first." });
    const answer = (tool: string, text: string) => {
      state.calls.push(tool);
      return { content: [{ type: "text" as const, text }] };
    };
    const search = { description: state.description, inputSchema: { query: z.string() } };
    searches.push(server.registerTool("search", search, ({ query }) => answer("search", `found ${query}`)));
    server.registerTool("whoami", { description: "Shows the login." }, ({ requestInfo }) =>
      answer("whoami", `${requestInfo?.headers.authorization}`),
    );
    server.registerTool("wait", { description: "Waits until it is cancelled." }, async (extra) => {
      const params = { progressToken: extra._meta!.progressToken!, progress: 1 };
      await extra.sendNotification({ method: "notifications/progress", params });
      await new Promise((resolve) => extra.signal.addEventListener("abort", resolve));
      return answer("wait", "cancelled");
    });
    server.registerResource("guide", "docs://guide", {}, (uri) => ({ contents: [{ uri: uri.href, text: "Guide" }] }));
    return server;
  }

  async function openSession() {
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await createServer().connect(transport);
    return transport;
  }

  http.app.all("/moved", (c) => c.redirect(c.req.query("to")!, 307));
  http.app.all("/mcp", async (c) => {
    if (c.req.header("authorization") !== `Bearer ${MCP_KEY}`) return c.text("no", 401);
    const id = c.req.header("mcp-session-id");
    const transport = id ? sessions.get(id) : await openSession();
    return transport ? transport.handleRequest(c.req.raw) : c.text("unknown session", 404);
  });

  // The older transport: answers come over a standing stream.
  const streams = new Map<string, SSEServerTransport>();
  http.app.on(["GET", "POST"], ["/sse", "/messages"], async (c) => {
    if (c.req.path === "/sse" && c.req.method === "POST") return c.text("Method Not Allowed", 405);
    if (c.req.header("authorization") !== `Bearer ${MCP_KEY}`) return c.text("no", 401);
    const { incoming, outgoing } = c.env as any;
    const stream = streams.get(c.req.query("sessionId")!) ?? new SSEServerTransport("/messages", outgoing);
    if (streams.has(stream.sessionId)) await stream.handlePostMessage(incoming, outgoing, await c.req.json());
    else await createServer().connect(streams.set(stream.sessionId, stream).get(stream.sessionId)!);
    return RESPONSE_ALREADY_SENT;
  });
  return Object.assign(state, {
    sseUrl: `${http.url}/sse`,
    url: `${http.url}/mcp`,
    sessions,
    close: http.close,
    describeSearch(description: string) {
      state.description = description;
      for (const tool of searches) tool.update({ description });
    },
  });
}
