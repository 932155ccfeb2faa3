import { type Cli, option } from "../cli.ts";
import { commonFormat, ownServers, serversFile } from "../mcp-servers.ts";

const SERVERS = ".cursor/mcp.json";

export const cursor: Cli = {
  title: "Cursor",
  executable: "cursor-agent",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".cursor/skills" },
  loginVariables: ["CURSOR_API_KEY"],
  logins: [".config/cursor/auth.json"],
  howToLogIn: "run `cursor-agent login`, or set CURSOR_API_KEY for the daemon",
  setUp: (spec) => ({
    args: [
      ...["-p", "--output-format", "stream-json", "--yolo", "--workspace", spec.cwd],
      // Each workdir is new to it, and without a terminal it cannot ask whether to trust one.
      "--trust",
      ...(spec.agent.inherit_mcp || Object.keys(spec.mcp).length > 0 ? ["--approve-mcps"] : []),
      ...option("--resume", spec.session),
      ...option("--model", spec.agent.model),
    ],
    homeFiles: { [SERVERS]: serversFile(spec, SERVERS, ownServers(spec, commonFormat)) },
  }),
};
