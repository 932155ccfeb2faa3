import { join } from "node:path";
import { MODEL_KEYS } from "../cli.ts";
import type { AcpCli } from "../drivers/acp.ts";
import { hostSettings, hostVariables, pick, section } from "../host-settings.ts";
import { inheritedServers } from "../mcp-servers.ts";

const CONFIG = ".hermes/config.yaml";
const EFFORTS = { off: "none", low: "low", medium: "medium", high: "high", max: "xhigh" };

export const hermes: AcpCli = {
  title: "Hermes",
  executable: "hermes",
  briefFile: "AGENTS.md",
  skillFolder: { under: "home", path: ".hermes/skills" },
  loginVariables: [...MODEL_KEYS, "NOUS_API_KEY"],
  logins: [".hermes/auth.json"],
  howToLogIn: "run `hermes model`",
  configures: ["thinking"],
  countsCacheAsInput: true,
  // It cuts a long AGENTS.md, and drops one in which words such as "check in with" or a joined emoji alarm its scanner.
  inlinesBrief: true,
  setUp(spec) {
    const { thinking } = spec.agent;
    const host = hostSettings(spec, CONFIG);
    return {
      args: ["acp"],
      env: { ...hostVariables(spec, ".hermes/.env", hermes.loginVariables), HERMES_HOME: join(spec.home, ".hermes") },
      homeFiles: {
        // JSON is YAML.
        [CONFIG]: {
          ...pick(host, ["model", "providers", "custom_providers", "fallback_providers", "auxiliary", "compression"]),
          agent: { ...section(host.agent), ...(thinking && { reasoning_effort: EFFORTS[thinking] }) },
          mcp_servers: inheritedServers(spec, host.mcp_servers),
        },
      },
    };
  },
};
