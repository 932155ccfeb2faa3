import { lstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "./environment.ts";
import { UserError } from "./errors.ts";
import { readHomeFile, type TokenFile, writeHomeFile } from "./home.ts";

export const DEFAULT_HOST = "127.0.0.1";
export const DEFAULT_PORT = 7420;

const TOKEN_VARIABLES = { "admin-token": "CREWLINE_ADMIN_TOKEN", "daemon-token": "CREWLINE_DAEMON_TOKEN" };
const THIS_MACHINE = /^(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[?::1?\]?)$/i;

/**
 * Where to take a token: `CREWLINE_URL`, else a port that was set, else where this home's bot said that it listens.
 * A `.env` can come with any cloned repository, so it may send only its own token elsewhere.
 */
export function findBotUrl(environment: Environment, token: TokenFile): string {
  const { env, envPath, fromDotenv } = environment;
  const mayLeadAnywhere = (name: string): boolean =>
    !fromDotenv.includes(name) || fromDotenv.includes(TOKEN_VARIABLES[token]);
  const trustsHome = ["CREWLINE_HOME", "HOME"].every(mayLeadAnywhere) || homeOwns(environment, token);
  const recorded = (name: "bot-url" | "public-url"): string | undefined => {
    const url = readHomeFile(environment.home, name);
    return trustsHome || THIS_MACHINE.test(URL.parse(url ?? "")?.hostname ?? "") ? url : undefined;
  };

  if (env.CREWLINE_URL) {
    const url = checkUrl(env.CREWLINE_URL, "CREWLINE_URL must look like http://127.0.0.1:7420.");
    if (mayLeadAnywhere("CREWLINE_URL") || url === recorded("bot-url") || env.CREWLINE_URL === recorded("public-url"))
      return url;
    throw new UserError(
      `${envPath} sets CREWLINE_URL to ${url} but gives no token for it, so yours was not sent there. ` +
        `If that is your bot, move ${TOKEN_VARIABLES[token]} into that file, or set CREWLINE_URL in the environment.`,
    );
  }
  const port = Number(env.CREWLINE_PORT ?? 0);
  const given = env.CREWLINE_HOST ?? DEFAULT_HOST;
  const host = mayLeadAnywhere("CREWLINE_HOST") || THIS_MACHINE.test(given) ? given : DEFAULT_HOST;
  return checkUrl(
    (port === 0 || host !== given ? recorded("bot-url") : undefined) ??
      `http://${host.includes(":") ? `[${host}]` : host}:${port === 0 ? DEFAULT_PORT : port}`,
    "CREWLINE_HOST must be a host name or an address, and CREWLINE_PORT a number from 0 to 65535.",
  );
}

/** Lets commands on this home find the bot. Gives the function that withdraws the record. */
export function recordBotUrl(home: string, url: string): () => void {
  writeHomeFile(home, "bot-url", url);
  return () => {
    if (readHomeFile(home, "bot-url") === url) rmSync(join(home, "bot-url"), { force: true });
  };
}

/** The `CREWLINE_URL` that a bot starts with is its own, so its home's tokens may go there. */
export function recordPublicUrl({ env, home }: Environment): void {
  if (env.CREWLINE_URL) writeHomeFile(home, "public-url", env.CREWLINE_URL);
  else rmSync(join(home, "public-url"), { force: true });
}

/** Whether the token is a file of the home itself, and no link to another home's. */
function homeOwns({ env, home }: Environment, token: TokenFile): boolean {
  return !env[TOKEN_VARIABLES[token]] && lstatSync(join(home, token), { throwIfNoEntry: false })?.isFile() === true;
}

function checkUrl(url: string, problem: string): string {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new UserError(problem);
  return new URL(url).href.replace(/\/+$/, "");
}
