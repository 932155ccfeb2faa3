import { type Cli, option } from "../cli.ts";
import { commonFormat, ownServers, serversFile } from "../mcp-servers.ts";
import type { ProviderMcpServer } from "../provider.ts";

const SERVERS = ".gemini/config/mcp_config.json";
const EFFORTS = { off: "low", low: "low", medium: "medium", high: "high", max: "high" };

export const antigravity: Cli = {
  title: "Antigravity",
  executable: "agy",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".agents/skills" },
  loginVariables: [],
  logins: [".gemini/antigravity-cli/antigravity-oauth-token"],
  howToLogIn: "run `agy` and sign in",
  setUp: (spec) => ({
    args: [
      ...["--input-format", "stream-json", "--output-format", "stream-json", "--dangerously-skip-permissions"],
      // Its own limit is five minutes; Crewline's limits end the run.
      ...["--print-timeout", "1000h", "--add-dir", spec.cwd],
      ...option("--conversation", spec.session),
      ...option("--model", spec.agent.model),
      ...option("--effort", spec.agent.thinking && EFFORTS[spec.agent.thinking]),
    ],
    homeFiles: { [SERVERS]: serversFile(spec, SERVERS, ownServers(spec, antigravityFormat)) },
  }),
};

function antigravityFormat(server: ProviderMcpServer): object {
  return "url" in server ? { serverUrl: server.url, headers: server.headers } : commonFormat(server);
}
