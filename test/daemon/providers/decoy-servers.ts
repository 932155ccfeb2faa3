import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import type { AgentCliName } from "../../support/agent-clis.ts";
import { writeFiles } from "../workdirs/scratch.ts";

/** Where each CLI keeps the user's MCP servers and a project's, and under which key. */
const PLACES: Record<AgentCliName, { user: string; project: string; key?: string }> = {
  claude: { user: ".claude.json", project: ".mcp.json" },
  codex: { user: ".codex/config.toml", project: ".codex/config.toml", key: "mcp_servers" },
  gemini: { user: ".gemini/settings.json", project: ".gemini/settings.json" },
  qwen: { user: ".qwen/settings.json", project: ".qwen/settings.json" },
  copilot: { user: ".copilot/mcp-config.json", project: ".mcp.json" },
  opencode: { user: ".config/opencode/opencode.json", project: "opencode.json", key: "mcp" },
  pi: { user: ".pi/agent/mcp.json", project: ".pi/mcp.json" },
  openclaw: { user: ".openclaw/openclaw.json", project: ".mcp.json", key: "mcp" },
};

/** The command of an MCP server whose one tool has this name. It leaves a file `started-NAME` in `folder`. */
export function mcpCommand(tool: string, folder: string) {
  return [process.execPath, join(import.meta.dirname, "mcp-server.js"), tool, join(folder, `started-${tool}`)];
}

/** Configures a server with the tool `users_tool` for the user, and one with `projects_tool` in the workdir. */
export function addDecoyServers(name: AgentCliName, hostHome: string, cwd: string) {
  const { user, project, key = "mcpServers" } = PLACES[name];
  for (const [root, path, owner] of [
    [hostHome, user, "users"],
    [cwd, project, "projects"],
  ] as const) {
    const command = mcpCommand(`${owner}_tool`, cwd);
    const entry = name === "opencode" ? { type: "local", command } : { command: command[0], args: command.slice(1) };
    const servers = name === "openclaw" ? { servers: { [owner]: entry } } : { [owner]: entry };
    const format = path.endsWith(".toml") ? { parse, stringify } : JSON;
    const settings = existsSync(join(root, path)) ? format.parse(readFileSync(join(root, path), "utf8")) : {};
    writeFiles(root, { [path]: format.stringify({ ...settings, [key]: servers }) });
  }
}
