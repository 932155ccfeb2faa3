import { type Cli, option } from "../cli.ts";

const EFFORTS = { off: "low", low: "low", medium: "medium", high: "high", max: "high" };

export const antigravity: Cli = {
  title: "Antigravity",
  executable: "agy",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".agents/skills" },
  loginVariables: [],
  logins: [".gemini/antigravity-cli/antigravity-oauth-token"],
  howToLogIn: "run `agy` and sign in",
  setUp: ({ agent, cwd, session }) => ({
    args: [
      ...["--input-format", "stream-json", "--output-format", "stream-json", "--dangerously-skip-permissions"],
      // Its own limit is five minutes; Crewline's limits end the run.
      ...["--print-timeout", "1000h", "--add-dir", cwd],
      ...option("--conversation", session),
      ...option("--model", agent.model),
      ...option("--effort", agent.thinking && EFFORTS[agent.thinking]),
    ],
  }),
};
