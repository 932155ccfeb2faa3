import { randomBytes } from "node:crypto";
import { linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "./environment.ts";
import { codeOf, messageOf, UserError } from "./errors.ts";
import { readTextFile } from "./text-file.ts";

export const DEFAULT_HOST = "127.0.0.1";
export const DEFAULT_PORT = 7420;

type TokenFile = "admin-token" | "daemon-token";

/** Where the bot is: `CREWLINE_URL`, else a port that was set, else where this home's bot said that it listens. */
export function findBotUrl({ env, home }: Environment): string {
  if (env.CREWLINE_URL) return checkUrl(env.CREWLINE_URL, "CREWLINE_URL must look like http://127.0.0.1:7420.");
  const port = Number(env.CREWLINE_PORT ?? 0);
  const recorded = port === 0 ? readHomeFile(home, "bot-url") : undefined;
  const host = env.CREWLINE_HOST ?? DEFAULT_HOST;
  return checkUrl(
    recorded ?? `http://${host.includes(":") ? `[${host}]` : host}:${port === 0 ? DEFAULT_PORT : port}`,
    "CREWLINE_HOST must be a host name or an address, and CREWLINE_PORT a number from 0 to 65535.",
  );
}

/** Lets commands on this home find the bot. Gives the function that withdraws the record. */
export function recordBotUrl(home: string, url: string): () => void {
  const path = join(home, "bot-url");
  publish(path, url, renameSync);
  return () => {
    if (readHomeFile(home, "bot-url") === url) rmSync(path, { force: true });
  };
}

export function readHomeFile(home: string, name: TokenFile | "bot-url"): string | undefined {
  return readTextFile(join(home, name))?.trim();
}

/** The token in the home, generated if there is none. Processes that start together all get the same one. */
export function ensureToken(home: string, name: TokenFile): string {
  const path = join(home, name);
  try {
    if (readHomeFile(home, name) === undefined) publish(path, randomBytes(32).toString("hex"), linkSync);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw unusableHome(home, error);
  }
  const token = readHomeFile(home, name);
  if (!token) throw new UserError(`${path} is empty. Delete it, and a new token will be generated.`);
  return token;
}

export function ensureHome(home: string): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw unusableHome(home, error);
  }
}

/** No reader sees half a file. Renaming replaces an earlier file; linking fails if there is one. */
function publish(path: string, line: string, move: (from: string, to: string) => void): void {
  const draft = `${path}.${randomBytes(6).toString("hex")}`;
  try {
    writeFileSync(draft, `${line}\n`, { mode: 0o600, flush: true });
    move(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

function checkUrl(url: string, problem: string): string {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new UserError(problem);
  return new URL(url).href.replace(/\/+$/, "");
}

function unusableHome(home: string, cause: unknown): UserError {
  return new UserError(`Cannot use ${home} (${messageOf(cause)}). Set CREWLINE_HOME to a folder that you can write.`);
}
