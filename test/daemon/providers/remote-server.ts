import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

/** An MCP server over HTTP that, like the broker, wants a header. Its one tool tells `word`. */
export async function startRemoteServer(tool: string, word: string) {
  const headers = { authorization: "Bearer dummy-broker-token" };
  const http = createServer(async (request, response) => {
    if (request.headers.authorization !== headers.authorization) return void response.writeHead(403).end();
    const server = new McpServer({ name: "words", version: "1.0.0" });
    server.registerTool(tool, { description: "Tells the word" }, () => ({
      content: [{ type: "text", text: `The word is ${word}` }],
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  return {
    server: { url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`, headers },
    async stop() {
      http.closeAllConnections();
      await once(http.close(), "close");
    },
  };
}
