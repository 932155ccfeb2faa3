import { statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parse } from "dotenv";
import { UserError } from "./errors.ts";
import { readTextFile } from "./text-file.ts";

export type Variables = Record<string, string | undefined>;

export interface Environment {
  /** The process's variables over those of `.env`. */
  env: Variables;
  /** The `.env` file's path, whether or not it exists. */
  envPath: string;
  /** The variables that only `.env` sets. That file may be another application's, or a stranger's. */
  fromDotenv: string[];
  configPath: string;
  home: string;
}

/** The platforms' credentials. */
export const CREDENTIAL_VARIABLES: readonly string[] = [
  "GITHUB_TOKEN",
  "GITHUB_PRIVATE_KEY",
  "GITHUB_WEBHOOK_SECRET",
  "SLACK_BOT_TOKEN",
  "SLACK_APP_TOKEN",
  "SLACK_SIGNING_SECRET",
  "LINEAR_API_KEY",
  "LINEAR_CLIENT_SECRET",
  "LINEAR_WEBHOOK_SECRET",
  "DISCORD_BOT_TOKEN",
];

const OWN_VARIABLE = /^(?:(?:CREWLINE|GITHUB|SLACK|LINEAR|DISCORD)_|DATABASE_URL$)/i;

/** Reads `.env` without copying it into `process.env`, from where every child process would inherit it. */
export function readEnvironment(processEnv: Variables = process.env, cwd: string = process.cwd()): Environment {
  const envPath = resolve(cwd, ".env");
  // Python projects often keep a virtual environment in a folder of this name.
  const text = statSync(envPath, { throwIfNoEntry: false })?.isDirectory() ? undefined : readTextFile(envPath);
  const [inFile, inProcess] = [tidy(parseDotenv(text ?? "", envPath)), tidy(processEnv)];
  const env = { ...inFile, ...inProcess };
  const toPath = (path: string): string =>
    resolve(
      cwd,
      path.replace(/^~(?=\/|$)/, () => env.HOME ?? homedir()),
    );
  return {
    env,
    envPath,
    fromDotenv: Object.keys(inFile).filter((name) => inFile[name] !== undefined && !(name in inProcess)),
    configPath: toPath(env.CREWLINE_CONFIG ?? "crewline.yaml"),
    home: toPath(env.CREWLINE_HOME ?? join("~", ".crewline")),
  };
}

/** dotenv skips a line that it cannot read, which would leave that setting's default in force, unnoticed. */
function parseDotenv(text: string, path: string): Variables {
  const variables = parse(text);
  for (const [index, line] of text.split("\n").entries()) {
    const name = /^\s*(?:(?:export|set)\s+|\$env:)?(\w+)/i.exec(line)?.[1];
    if (name && OWN_VARIABLE.test(name) && !(name in variables))
      throw new UserError(`${path}:${index + 1}: Write this line as ${name}=value.`);
  }
  return variables;
}

/** Crewline's own variables ignore letter case and stray spaces, and a blank one counts as unset. */
function tidy(variables: Variables): Variables {
  return Object.fromEntries(
    Object.entries(variables).map(([name, value]) =>
      OWN_VARIABLE.test(name) ? [name.toUpperCase(), value?.trim() || undefined] : [name, value],
    ),
  );
}
