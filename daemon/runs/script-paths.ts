import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Claim, ClaimedAgent } from "../../core/protocol/claim.ts";

const LOOKS_LIKE_SCRIPT = /^\.\.?\/|^[^-/].*\.(?:[cm]?[jt]s|py|rb|sh)$/;

/** An agent starts in its workdir, so scripts that were named from the configuration's folder need their full paths. */
export function withScriptPaths({ agent, configDirectory }: Claim): ClaimedAgent {
  const locate = (word: string): string => scriptPath(word, configDirectory);
  const mcp = Object.entries(agent.mcp).map(([name, server]) => [
    name,
    "command" in server ? { ...server, command: server.command.map(locate) } : server,
  ]);
  return { ...agent, command: agent.command?.map(locate), mcp: Object.fromEntries(mcp) };
}

export function scriptPath(word: string, configDirectory: string): string {
  const path = resolve(configDirectory, word);
  return LOOKS_LIKE_SCRIPT.test(word) && existsSync(path) ? path : word;
}

/** The words of the agent's own command and of its MCP servers'. */
export function commandWords({ command = [], mcp }: ClaimedAgent): string[] {
  return [...command, ...Object.values(mcp).flatMap((server) => ("command" in server ? server.command : []))];
}
