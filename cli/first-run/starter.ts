import { existsSync, writeFileSync } from "node:fs";
import which from "which";
import { codeOf, messageOf, UserError } from "../../core/errors.ts";
import type { Settings } from "../../core/settings.ts";
import { PROVIDERS } from "../../daemon/providers/list.ts";

/** Writes a first configuration if there is none, and gives the agents in it that use a model. */
export function writeStarter({ configPath, env }: Settings): string[] | undefined {
  if (existsSync(configPath)) return undefined;
  const misspelled = configPath.replace(/\.yaml$/, ".yml");
  if (existsSync(misspelled))
    throw new UserError(`Found ${misspelled}. Rename it to .yaml, or name it in CREWLINE_CONFIG.`);
  const found = Object.entries(PROVIDERS).flatMap(([name, { executable }]) =>
    executable && which.sync(executable, { path: env.PATH, nothrow: true }) ? name : [],
  );
  try {
    writeFileSync(configPath, starterText(found), { flag: "wx" });
    return found;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return undefined;
    throw new UserError(`There is no ${configPath}, and a first one cannot be written: ${messageOf(error)}.`);
  }
}

export function starterText(providers: string[]): string {
  const modelAgents =
    providers.length > 0
      ? [
          "  # Found on PATH. These use a model, and run only when you name them.",
          ...providers.map((name) => `  ${name}:\n    provider: ${name}`),
        ]
      : ["  # Install an agent CLI, log in to it, and add it like this:", "  # coder:", "  #   provider: claude"];
  return `# Crewline's configuration. Changes apply when you save; \`crewline check\` finds mistakes.
# Every key is described in docs/configuration.md.

# Who answers a message that names nobody.
default_agent: crew

agents:
  # Three scripts that show a delegation. They use no model, and change no file.
  lead:
    provider: command
    command: [crewline, demo-agent, lead]
    description: A script that delegates and sums up.
    sandbox: false
  files:
    provider: command
    command: [crewline, demo-agent, files, ./]
    description: A script that counts this directory's files.
    sandbox: false
  history:
    provider: command
    command: [crewline, demo-agent, history, ./]
    description: A script that reads this directory's git history.
    sandbox: false

${modelAgents.join("\n")}

squads:
  crew:
    leader: lead
    members: [files, history]
`;
}
