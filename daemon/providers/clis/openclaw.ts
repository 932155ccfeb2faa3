import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { type Cli, MODEL_KEYS, option, runtimeFile, type Setup } from "../cli.ts";
import { REPORTING_PLUGIN } from "../drivers/openclaw.ts";
import { hostSettings, hostVariables, pick, section } from "../host-settings.ts";
import { commonFormat, inheritedServers, ownServers } from "../mcp-servers.ts";
import type { ProviderMcpServer, ProviderSpec } from "../provider.ts";

/** By default it cuts the middle out of a brief of over 20,000 characters. */
const WHOLE_BRIEF = { bootstrapMaxChars: 2 ** 20, bootstrapTotalMaxChars: 2 ** 21 };

export const openclaw: Cli = {
  title: "OpenClaw",
  executable: "openclaw",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: "skills" },
  loginVariables: MODEL_KEYS,
  // Its stored logins are in one database with the user's conversations.
  logins: [],
  howToLogIn: "set the model vendor's key for the daemon, or put it under `models.providers` in openclaw.json",
  setUp,
};

function setUp(spec: ProviderSpec): Setup {
  // Only the models are taken from the user's file: the rest holds the tokens of their chat channels.
  const host = hostSettings(spec, ".openclaw/openclaw.json");
  const defaults = pick(section(section(host.agents).defaults), ["model", "models", "thinkingDefault"]);
  const config = {
    models: host.models,
    agents: { defaults: { ...defaults, ...WHOLE_BRIEF, workspace: spec.cwd, skipBootstrap: true } },
    tools: { profile: "coding", toolSearch: false, exec: { security: "full", ask: "off" } },
    mcp: { servers: { ...inheritedServers(spec, section(host.mcp).servers), ...ownServers(spec, openclawFormat) } },
    plugins: { load: { paths: [writePlugin(spec)] }, entries: { crewline: { enabled: true } } },
  };
  return {
    args: [
      ...["agent", "--local", "--json", "--timeout", "0", "--session-id", spec.session ?? randomUUID()],
      ...option("--model", spec.agent.model),
      ...option("--thinking", spec.agent.thinking),
    ],
    env: {
      ...hostVariables(spec, ".openclaw/.env", MODEL_KEYS),
      OPENCLAW_CONFIG_PATH: runtimeFile(spec, "openclaw.json", config),
    },
  };
}

function writePlugin(spec: ProviderSpec): string {
  const manifest = { id: "crewline", activation: { onStartup: true }, configSchema: { type: "object" } };
  runtimeFile(spec, "plugin/openclaw.plugin.json", manifest);
  runtimeFile(spec, "plugin/package.json", {
    name: "crewline",
    type: "module",
    openclaw: { extensions: ["./index.js"] },
  });
  return dirname(runtimeFile(spec, "plugin/index.js", REPORTING_PLUGIN));
}

function openclawFormat(server: ProviderMcpServer): object {
  return "url" in server ? { transport: "streamable-http", ...server } : commonFormat(server);
}
