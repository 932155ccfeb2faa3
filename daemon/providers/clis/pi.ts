import { type Cli, MODEL_KEYS, option } from "../cli.ts";
import { hostFile, hostSettings, pick } from "../host-settings.ts";
import { commonFormat, ownServers, serversFile } from "../mcp-servers.ts";

const SETTINGS = ".pi/agent/settings.json";
const MODELS = ".pi/agent/models.json";
const SERVERS = ".pi/agent/mcp.json";
const COPIED_SETTINGS = ["defaultProvider", "defaultModel", "defaultThinkingLevel", "retry", "compaction"];

export const pi: Cli = {
  title: "Pi",
  executable: "pi",
  briefFile: "AGENTS.md",
  // It reads the working directory's skills only along with that directory's MCP servers and extensions.
  skillFolder: { under: "home", path: ".pi/agent/skills" },
  loginVariables: MODEL_KEYS,
  logins: [".pi/agent/auth.json"],
  howToLogIn: "run `pi` and use /login, or set the model vendor's key for the daemon",
  setUp: (spec) => ({
    args: [
      ...["--mode", "rpc", "--no-approve"],
      ...option("--session-id", spec.session),
      ...option("--model", spec.agent.model),
      ...option("--thinking", spec.agent.thinking),
    ],
    homeFiles: {
      [SETTINGS]: pick(hostSettings(spec, SETTINGS), COPIED_SETTINGS),
      [MODELS]: hostFile(spec, MODELS),
      [SERVERS]: serversFile(
        spec,
        SERVERS,
        ownServers(spec, (server) => ({ ...commonFormat(server), exposure: "direct" })),
      ),
    },
  }),
};
