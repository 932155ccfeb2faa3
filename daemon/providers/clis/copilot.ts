import { option, runtimeFile } from "../cli.ts";
import type { AcpCli } from "../drivers/acp.ts";
import { hostSettings, omit, pick } from "../host-settings.ts";
import { commonFormat, ownServers, serversFile } from "../mcp-servers.ts";

const STATE = ".copilot/config.json";
const SETTINGS = ".copilot/settings.json";
const SERVERS = ".copilot/mcp-config.json";

export const copilot: AcpCli = {
  title: "Copilot CLI",
  executable: "copilot",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".github/skills" },
  // It also reads GITHUB_TOKEN, but that is the connector's.
  loginVariables: ["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_*", "COPILOT_MODEL", "COPILOT_OFFLINE"],
  logins: [],
  howToLogIn: "set COPILOT_GITHUB_TOKEN for the daemon",
  // It ignores stdio servers that come through the protocol.
  configures: ["model", "thinking", "mcp"],
  resultUsage: "process",
  countsCacheAsInput: true,
  speaksNotices: true,
  setUp(spec) {
    const { model, thinking, inherit_mcp } = spec.agent;
    const own = ownServers(spec, (server) => ({ ...commonFormat(server), tools: ["*"] }));
    return {
      args: [
        ...["--acp", "--no-auto-update", ...(inherit_mcp ? [] : ["--disable-builtin-mcps"])],
        ...["--additional-mcp-config", `@${runtimeFile(spec, "mcp.json", serversFile(spec, SERVERS, own))}`],
        ...option("--model", model),
        ...option("--reasoning-effort", thinking === "off" ? "none" : thinking),
      ],
      homeFiles: {
        // On a host without a keychain, this holds the login.
        [STATE]: omit(hostSettings(spec, STATE), ["trustedFolders", "trusted_folders", "installedPlugins", "hooks"]),
        [SETTINGS]: pick(hostSettings(spec, SETTINGS), ["model", "effortLevel"]),
        [SERVERS]: undefined,
        // Each of these could let a command run unasked.
        ...(spec.agent.approvals.length > 0 && {
          ".copilot/permissions-config.json": undefined,
          ".copilot/hooks": undefined,
        }),
      },
    };
  },
};
