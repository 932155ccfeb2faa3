import { join } from "node:path";
import { stringify } from "smol-toml";
import { readInside } from "../../workdirs/safe-files.ts";
import type { Setup } from "../cli.ts";
import type { CodexCli } from "../drivers/codex.ts";
import { hostFile, hostSettings, omit, section } from "../host-settings.ts";
import { commonFormat, inheritedServers, ownServers } from "../mcp-servers.ts";
import type { ProviderMcpServer, ProviderSpec } from "../provider.ts";

const LOGIN_FILE = ".codex/auth.json";
const MCP_START_MS = 30_000;
const EFFORTS = { off: "none", low: "low", medium: "medium", high: "high", max: "xhigh" };
/** These name the user's own folders and programs, or would hide `crewline`'s variables from commands. */
const LEFT_OUT = ["notify", "hooks", "sqlite_home", "log_dir", "shell_environment_policy"];

export const codex: CodexCli = {
  title: "Codex",
  executable: "codex",
  briefFile: "AGENTS.md",
  skillFolder: { under: "home", path: ".codex/skills" },
  loginVariables: ["OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_API_KEY", "AZURE_OPENAI_API_KEY"],
  logins: [LOGIN_FILE],
  howToLogIn: "run `codex login`, or set OPENAI_API_KEY for the daemon",
  setUp,
  apiKey,
};

function setUp(spec: ProviderSpec): Setup {
  const { thinking, inherit_mcp } = spec.agent;
  const asks = spec.agent.approvals.length > 0;
  const host = hostSettings(spec, ".codex/config.toml");
  const servers = Object.entries({ ...inheritedServers(spec, host.mcp_servers), ...ownServers(spec, codexFormat) });
  const config = {
    openai_base_url: spec.env.OPENAI_BASE_URL,
    ...omit(host, LEFT_OUT),
    ...(thinking && { model_reasoning_effort: EFFORTS[thinking] }),
    check_for_update_on_startup: false,
    // Otherwise it would start the MCP servers of the working directory's own configuration.
    projects: { [spec.cwd]: { trust_level: "untrusted" } },
    cli_auth_credentials_store: apiKey(spec) ? "ephemeral" : "file",
    // A login shell would reset PATH, and lose `crewline`.
    allow_login_shell: false,
    shell_environment_policy: { ignore_default_excludes: true },
    features: {
      ...section(host.features),
      multi_agent: false,
      multi_agent_v2: false,
      memories: false,
      // Crewline retries, with a limit.
      unbounded_connection_retries: false,
      // A goal would start turns outside any run.
      goals: false,
      default_mode_request_user_input: true,
      ...(asks && { hooks: false }),
      // Both bring MCP servers of their own.
      ...(!inherit_mcp && { apps: false, plugins: false }),
    },
    // By default the first turn goes ahead without the servers that take over a second to start.
    mcp_optional_startup_grace_ms: BigInt(MCP_START_MS),
    mcp_servers: Object.fromEntries(servers.map(([name, server]) => [name, asks ? alwaysAsking(server) : server])),
  };
  return {
    args: ["app-server"],
    env: { CODEX_HOME: join(spec.home, ".codex") },
    homeFiles: {
      ".codex/config.toml": stringify(config, { numbersAsFloat: true }),
      // A rule in here would let a command run unasked.
      ...(asks && { ".codex/rules": undefined }),
      // It does not read this file in an untrusted directory.
      ".codex/AGENTS.md": readInside(spec.cwd, codex.briefFile)?.toString() ?? spec.brief,
    },
  };
}

/** The app server does not read a key from its environment. */
function apiKey(spec: ProviderSpec): string | undefined {
  return spec.env.CODEX_API_KEY ?? (hostFile(spec, LOGIN_FILE) === undefined ? spec.env.OPENAI_API_KEY : undefined);
}

function alwaysAsking(server: unknown): object {
  return { ...omit(section(server), ["tools"]), default_tools_approval_mode: "prompt" };
}

function codexFormat(server: ProviderMcpServer): object {
  return "url" in server ? { url: server.url, http_headers: server.headers } : commonFormat(server);
}
