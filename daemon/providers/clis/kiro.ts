import type { AcpCli } from "../drivers/acp.ts";
import { hostFile } from "../host-settings.ts";
import { serversFile } from "../mcp-servers.ts";

const SETTINGS = ".kiro/settings/cli.json";
const SERVERS = ".kiro/settings/mcp.json";

export const kiro: AcpCli = {
  title: "Kiro CLI",
  // `kiro-cli` only starts this, and looks for it under `HOME`, which is private in a run.
  executable: "kiro-cli-chat",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".kiro/skills" },
  loginVariables: ["KIRO_API_KEY"],
  // Its stored login is in one database with the user's conversations.
  logins: [],
  howToLogIn: "set KIRO_API_KEY for the daemon",
  configures: [],
  // Version 3 refuses the flags for the model and for trusting tools.
  setUp: (spec) => ({
    args: ["acp"],
    homeFiles: { [SETTINGS]: hostFile(spec, SETTINGS), [SERVERS]: serversFile(spec, SERVERS) },
  }),
};
