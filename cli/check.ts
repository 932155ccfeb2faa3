import { dirname, join, resolve } from "node:path";
import { loadConfig } from "../core/config/load.ts";
import type { Config } from "../core/config/schema.ts";
import { type Environment, readEnvironment } from "../core/environment.ts";
import { UserError } from "../core/errors.ts";
import { checkVariables } from "../core/settings.ts";
import { loadSkill } from "../skills/load-skill.ts";
import { paint } from "./output.ts";

/** Names only: the configuration may hold secrets. */
type Checked = { file: string } & Record<"agents" | "squads" | "people" | "projects" | "connectors", string[]>;

/** Throws one `UserError` with every problem of the settings, the configuration and its skills. */
export async function checkWorkspace(given?: string): Promise<Checked> {
  const environment = readEnvironment();
  const file = given === undefined ? environment.configPath : resolve(given);
  const { config, problems } = await examineWorkspace({ ...environment, configPath: file });
  if (!config || problems.length > 0) throw new UserError(problems.join("\n"));
  return {
    file,
    agents: Object.keys(config.agents),
    squads: Object.keys(config.squads),
    people: Object.keys(config.people),
    projects: Object.keys(config.projects),
    connectors: Object.keys(config.connectors),
  };
}

export async function examineWorkspace(environment: Environment): Promise<{ config?: Config; problems: string[] }> {
  const { configPath, home } = environment;
  const problems: string[] = [];
  async function attempt<Result>(check: () => Result): Promise<Awaited<Result> | undefined> {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(error.message);
      return undefined;
    }
  }

  await attempt(() => checkVariables(environment));
  const config = await attempt(() => loadConfig(configPath));
  const folders = { baseDirectory: dirname(configPath), cacheDirectory: join(home, "skills") };
  for (const skill of new Set(Object.values(config?.agents ?? {}).flatMap(({ skills }) => skills)))
    await attempt(() => loadSkill(skill, folders));
  return { config, problems };
}

export function formatChecked({ file, ...sections }: Checked): string {
  const lines = Object.entries(sections).flatMap(([section, names]) =>
    names.length > 0 ? `  ${section}: ${names.join(", ")}` : [],
  );
  return [`${paint("green", "✓")} ${file} is valid.`, ...lines].join("\n");
}
