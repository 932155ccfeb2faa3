import type { AcpCli } from "../drivers/acp.ts";
import { hostFile } from "../host-settings.ts";
import { serversFile } from "../mcp-servers.ts";

/** Kimi Code's, and that of the Kimi CLI before it. */
const FOLDERS = [".kimi-code", ".kimi"];

export const kimi: AcpCli = {
  title: "Kimi",
  executable: "kimi",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".agents/skills" },
  loginVariables: ["KIMI_API_KEY", "KIMI_BASE_URL", "KIMI_MODEL_*"],
  logins: FOLDERS.map((folder) => `${folder}/credentials/kimi-code.json`),
  howToLogIn: "run `kimi login`",
  configures: [],
  setUp: (spec) => ({
    args: ["acp"],
    homeFiles: Object.fromEntries(
      FOLDERS.flatMap((folder) => [
        [`${folder}/config.toml`, hostFile(spec, `${folder}/config.toml`)],
        [`${folder}/mcp.json`, serversFile(spec, `${folder}/mcp.json`)],
      ]),
    ),
  }),
};
