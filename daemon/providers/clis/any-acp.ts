import type { AcpCli } from "../drivers/acp.ts";

/** Whatever the agent's `command` starts, if it speaks the Agent Client Protocol. */
export const anyAcp: AcpCli = {
  title: "The ACP agent",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".agent_context/skills" },
  loginVariables: [],
  logins: [],
  howToLogIn: "set its key for the daemon, and name that variable in the agent's `env`",
  configures: [],
  inlinesBrief: true,
  setUp: () => ({ args: [] }),
};
