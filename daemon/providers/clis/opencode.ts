import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { MODEL_KEYS, runtimeFile } from "../cli.ts";
import type { AcpCli } from "../drivers/acp.ts";
import { hostSettings, pick } from "../host-settings.ts";
import { inheritedServers } from "../mcp-servers.ts";

const CONFIG_FILES = ["config.json", "opencode.json", "opencode.jsonc"].map((name) => `.config/opencode/${name}`);
/** What an agent could leave in its home to change its own permissions. */
const EXTENSIONS = [
  ".opencode",
  ...["agent", "mode", "plugin", "tool"].flatMap((name) => [`.config/opencode/${name}`, `.config/opencode/${name}s`]),
];
const COPIED_SETTINGS = ["provider", "model", "small_model", "enabled_providers", "disabled_providers"];

/** A prompt's result counts only its last model request, so this plugin reports each one. */
const USAGE_PLUGIN = `export const ReportUsage = async () => ({
  async event({ event }) {
    const part = event.properties?.part;
    if (event.type !== "message.part.updated" || part.type !== "step-finish") return;
    const { input, output, reasoning, cache } = part.tokens;
    const usage = {
      inputTokens: input,
      outputTokens: output + reasoning,
      cachedReadTokens: cache.read,
      cachedWriteTokens: cache.write,
      costUsd: part.cost || undefined,
    };
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "" }, _meta: { usage } };
    process.stdout.write(JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { update } }) + "\\n");
  },
});
`;

export const opencode: AcpCli = {
  title: "OpenCode",
  executable: "opencode",
  briefFile: "AGENTS.md",
  skillFolder: { under: "home", path: ".config/opencode/skills" },
  loginVariables: [...MODEL_KEYS, "OPENCODE_API_KEY"],
  logins: [".local/share/opencode/auth.json"],
  howToLogIn: "run `opencode auth login`",
  configures: [],
  resultUsage: "unusable",
  announcesToolsEarly: true,
  setUp(spec) {
    const host = Object.assign({}, ...CONFIG_FILES.map((path) => hostSettings(spec, path)));
    const absent = [...CONFIG_FILES, ...(spec.agent.approvals.length > 0 ? EXTENSIONS : [])];
    const config = {
      ...pick(host, COPIED_SETTINGS),
      mcp: inheritedServers(spec, host.mcp),
      instructions: [join(spec.cwd, opencode.briefFile)],
      plugin: [pathToFileURL(runtimeFile(spec, "report-usage.js", USAGE_PLUGIN)).href],
      permission: { "*": "ask", question: "deny", task: "deny" },
      experimental: { continue_loop_on_deny: true },
      autoupdate: false,
      share: "disabled",
      $schema: "https://opencode.ai/config.json",
    };
    return {
      args: ["acp"],
      // The working directory's own configuration could add MCP servers.
      env: { OPENCODE_CONFIG: runtimeFile(spec, "opencode.json", config), OPENCODE_DISABLE_PROJECT_CONFIG: "1" },
      homeFiles: {
        ...Object.fromEntries(absent.map((path) => [path, undefined])),
        // With any plugin, it would first download its plugin library into each new home.
        ".config/opencode/.npmrc": "offline=true\n",
      },
    };
  },
};
