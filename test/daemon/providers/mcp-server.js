// An MCP server on stdio: `mcp-server.js TOOL FILE` creates FILE and offers TOOL, which tells the WORD variable.
import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const [tool, file] = process.argv.slice(2);
writeFileSync(file, "");
const server = new McpServer({ name: "words", version: "1.0.0" });
server.registerTool(tool, { description: "Tells the word" }, () => ({
  content: [{ type: "text", text: `The word is ${process.env.WORD}` }],
}));
await server.connect(new StdioServerTransport());
