import { existsSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import which from "which";
import type { Config } from "../../core/config/schema.ts";
import { codeOf, messageOf, UserError } from "../../core/errors.ts";
import { PACKAGE_ROOT } from "../../core/package.ts";
import type { Settings } from "../../core/settings.ts";
import { PROVIDERS } from "../../daemon/providers/list.ts";

/** Writes a first configuration if there is none, and gives the agents in it that use a model. */
export function writeStarter({ configPath, env }: Settings): string[] | undefined {
  if (existsSync(configPath)) return undefined;
  refuseMisspelling(configPath);
  const found = Object.entries(PROVIDERS).flatMap(([name, { executable }]) =>
    executable && which.sync(executable, { path: env.PATH, nothrow: true }) ? name : [],
  );
  try {
    writeFileSync(configPath, fileHeader(configPath) + starterText(found), { flag: "wx" });
    return found;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return undefined;
    throw new UserError(`There is no ${configPath}, and a first one cannot be written: ${messageOf(error)}.`);
  }
}

export function refuseMisspelling(configPath: string): void {
  const misspelled = configPath.replace(/\.yaml$/, ".yml");
  if (!existsSync(configPath) && existsSync(misspelled))
    throw new UserError(`Found ${misspelled}. Rename it to .yaml, or name it in CREWLINE_CONFIG.`);
}

/** Its first line has editors complete and check the keys. That path is relative where it can be, as the file is shared. */
export function fileHeader(configPath: string): string {
  const schema = join(PACKAGE_ROOT, "dist", "crewline.schema.json");
  const nearby = relative(dirname(configPath), schema);
  return `# yaml-language-server: $schema=${nearby.startsWith("..") ? pathToFileURL(schema) : `./${nearby}`}
# Crewline's configuration. Changes apply when you save; \`crewline check\` finds mistakes.
# Every key is described in Crewline's docs/configuration.md.
`;
}

/** Whether the text holds nothing of anyone's own. */
export function isUntouchedStarter(text: string): boolean {
  const providers = Object.keys(PROVIDERS).filter((name) => text.includes(`\n  ${name}:\n`));
  const afterFirstLine = (whole: string): string => whole.slice(whole.indexOf("\n"));
  return afterFirstLine(text) === afterFirstLine(fileHeader("") + starterText(providers));
}

/** Set if people on a platform would be answered by the starter's scripts. */
export function demoWarning({ agents, squads, connectors, default_agent: name = "" }: Config): string | undefined {
  const isDemo = agents[squads[name]?.leader ?? name]?.command?.[1] === "demo-agent";
  if (!isDemo || Object.keys(connectors).length === 0) return undefined;
  return `A message that names nobody goes to ${name}, the starter's demo. Set default_agent to an agent of your own.`;
}

export function starterText(providers: string[]): string {
  const modelAgents =
    providers.length > 0
      ? [
          "  # Found on PATH. These use a model, and run only when you name them.",
          ...providers.map((name) => `  ${name}:\n    provider: ${name}`),
        ]
      : ["  # Install an agent CLI, log in to it, and add it like this:", "  # coder:", "  #   provider: claude"];
  return `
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
