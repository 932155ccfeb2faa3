import { hostSettings, omit, type Settings, section } from "./host-settings.ts";
import type { ProviderMcpServer, ProviderSpec } from "./provider.ts";

/** The host's own servers that the agent gets: none without `inherit_mcp`, and none that it has a namesake of. */
export function inheritedServers(spec: ProviderSpec, hostServers: unknown): Settings {
  return spec.agent.inherit_mcp ? omit(section(hostServers), Object.keys(spec.mcp)) : {};
}

/** The agent's own servers by name, each as `format` writes it. */
export function ownServers(spec: ProviderSpec, format: (server: ProviderMcpServer) => object): Settings {
  return Object.fromEntries(Object.entries(spec.mcp).map(([name, server]) => [name, format(server)]));
}

/** The entry that most CLIs understand. */
export function commonFormat(server: ProviderMcpServer): object {
  if ("url" in server) return { type: "http", ...server };
  return { command: server.command[0], args: server.command.slice(1), env: server.env };
}

/** Gemini CLI and Qwen Code also read servers from the working directory. An empty list would allow them all. */
export function allowedServerFlags(spec: ProviderSpec, inherited: Settings): string[] {
  const names = Object.keys({ ...inherited, ...spec.mcp });
  return (names.length > 0 ? names : ["no server"]).map((name) => `--allowed-mcp-server-names=${name}`);
}

/** The private version of one of the user's `{mcpServers}` files. */
export function serversFile(spec: ProviderSpec, path: string, own: Settings = {}): { mcpServers: Settings } {
  const host = spec.agent.inherit_mcp ? hostSettings(spec, path) : {};
  return { mcpServers: { ...inheritedServers(spec, host.mcpServers), ...own } };
}
