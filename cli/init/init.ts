import { existsSync } from "node:fs";
import { dirname, relative } from "node:path";
import { disownDatabaseAtFirstRun, OTHERS_DATABASE } from "../../core/database-url.ts";
import { type Environment, readEnvironment } from "../../core/environment.ts";
import { readHomeFile } from "../../core/home.ts";
import { appendVariables, secureEnvFile } from "../env-file.ts";
import { demoWarning } from "../first-run/starter.ts";
import type { Asker } from "./asker.ts";
import { addAgents, addBudget, addProject } from "./crew.ts";
import { openDraft } from "./draft.ts";
import { addPlatforms } from "./platforms.ts";
import type { InitOptions, Setup } from "./setup.ts";

export interface InitResult {
  /** The files that were created or added to. */
  written: string[];
  agents: string[];
  /** The account on each platform that was connected. */
  accounts: Record<string, string>;
  warnings: string[];
}

/** Credentials are saved as they are accepted, and the configuration at the end, so it can be stopped and run again. */
export async function init(options: InitOptions, asker: Asker, environment: Environment): Promise<InitResult> {
  const { envPath, configPath, home } = environment;
  const directory = dirname(envPath);
  const draft = openDraft(configPath);
  const [written, warnings] = [new Set<string>(), new Set<string>()];
  const isSaved = (name: string): boolean => readEnvironment({}, directory).env[name] !== undefined;
  const setup: Setup = {
    ...{ options, asker, draft, directory, isSaved },
    env: { ...environment.env },
    async save(variables) {
      for (const file of await secureEnvFile(environment)) written.add(file);
      const added = Object.entries(variables).filter(([name]) => !isSaved(name));
      Object.assign(setup.env, variables);
      if (added.length === 0) return;
      appendVariables(envPath, Object.fromEntries(added));
      written.add(envPath);
    },
    warn(text) {
      warnings.add(text);
      asker.tell(text, "warn");
    },
  };
  if (disownDatabaseAtFirstRun(environment)) setup.warn(OTHERS_DATABASE);

  await addAgents(setup);
  await addProject(setup);
  await addBudget(setup);
  const accounts = await addPlatforms(setup);
  // Another application's `.env` is left alone until a credential must go there.
  if (!existsSync(envPath)) await setup.save({});
  const files = [...draft.save(), ...written];

  const demo = demoWarning(draft.config);
  if (demo) setup.warn(demo);
  if (written.has(envPath) && readHomeFile(home, "bot-url"))
    setup.warn("Restart Crewline if it is running: it reads .env only when it starts.");
  return { written: files, agents: Object.keys(draft.config.agents), accounts, warnings: [...warnings] };
}

const FIRST_WORDS: Record<string, (account: string) => string> = {
  slack: () => "In Slack, /invite the app to a channel and mention it.",
  discord: (account) => `In Discord, mention @${account}.`,
  linear: (account) => `In Linear, mention ${account} or assign it an issue.`,
  github: (account) => `On GitHub, mention @${account.replace("[bot]", "")} in an issue.`,
};

export function formatInit({ written, accounts }: InitResult): string {
  const files = written.map((file) => relative(process.cwd(), file));
  const starter = files.find((file) => file.endsWith(".starter.yaml"));
  return [
    files.length > 0 ? `Wrote ${files.filter((file) => file !== starter).join(", ")}.` : "There was nothing to add.",
    ...(starter ? [`The starter crew is now in ${starter}, which you can delete.`] : []),
    "",
    "Next:",
    "  crewline doctor               checks it all",
    "  crewline start                serves, with a prompt for talking to the agents",
    ...Object.entries(accounts).map(([platform, account]) => `  ${FIRST_WORDS[platform]?.(account)}`),
  ].join("\n");
}
