import { dirname } from "node:path";
import type { Config } from "../../core/config/schema.ts";
import { UserError } from "../../core/errors.ts";
import { createRedactor } from "../../core/redaction.ts";
import type { Settings } from "../../core/settings.ts";
import { resolveVariables } from "../../daemon/runs/child-env.ts";
import { scriptPath } from "../../daemon/runs/script-paths.ts";
import { findProgram } from "../../daemon/sandbox/programs.ts";
import { checkDirectory } from "../../daemon/workdirs/local-directory.ts";
import { attempt, type Finding } from "./finding.ts";

/** What the configuration takes for granted on a host: programs, variables and directories. Silent if all is there. */
export async function checkRunNeeds(config: Config, settings: Settings, hostName: string): Promise<Finding[]> {
  const { env, home, configPath } = settings;
  const checks: Promise<Finding[]>[] = [];
  const check = (subject: string, step: () => unknown): void => {
    const silent = async (): Promise<Finding[]> => {
      await step();
      return [];
    };
    checks.push(attempt(silent, subject));
  };
  const checkVariables = (subject: string, variables: Record<string, string>): void => {
    for (const value of Object.values(variables))
      check(subject, () => resolveVariables(value, { settings, limits: undefined, redactor: createRedactor() }));
  };

  for (const [name, agent] of Object.entries(config.agents)) {
    checkVariables(`Agent ${name}`, agent.env);
    const [program] = agent.command ?? [];
    // Each run is given its own `crewline`, and a wrapper may bring its own programs.
    if (!program || program === "crewline" || Object(agent.sandbox).wrapper) continue;
    check(`Agent ${name}`, () => {
      if (findProgram(scriptPath(program, dirname(configPath)), env.PATH ?? "", "/")) return;
      throw new UserError(`\`${program}\` is not on this host, or is not executable. Install it, or give its path.`);
    });
  }
  for (const [name, { env: variables, directory, host = hostName }] of Object.entries(config.projects)) {
    checkVariables(`Project ${name}`, variables);
    if (directory && host === hostName)
      check(`Project ${name}`, () => checkDirectory(directory, { userHome: env.HOME, crewlineHome: home }));
  }
  return (await Promise.all(checks)).flat();
}
