import { appendFileSync, chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import type { Environment } from "../core/environment.ts";
import { messageOf, UserError } from "../core/errors.ts";
import { readTextFile } from "../core/text-file.ts";

const HEADER = "# Crewline's credentials and settings for this machine. Do not commit this file.";

/** What git would do with `.env`. Outside a repository it is `loose`, since one may be made there later. */
export async function gitStatusOf({ envPath, env }: Environment): Promise<"tracked" | "ignored" | "exposed" | "loose"> {
  const git = execa({ cwd: dirname(envPath), env, extendEnv: false, reject: false });
  if ((await git`git ls-files -- .env`).stdout) return "tracked";
  const { exitCode } = await git`git check-ignore --quiet .env`;
  if (exitCode === 0) return "ignored";
  return exitCode === 1 ? "exposed" : "loose";
}

export const UNTRACK = "Git tracks .env, so credentials in it would be committed. Run `git rm --cached .env`.";

/** Makes `.env` fit for credentials: there, private, and ignored by git. Gives the files that it changed. */
export async function secureEnvFile(environment: Environment): Promise<string[]> {
  const { envPath } = environment;
  const stats = statSync(envPath, { throwIfNoEntry: false });
  if (stats?.isDirectory())
    throw new UserError(`${envPath} is a folder, so credentials cannot go there. Run this in another directory.`);
  const status = await gitStatusOf(environment);
  if (status === "tracked") throw new UserError(UNTRACK);

  const changed: string[] = [];
  const ignoreFile = join(dirname(envPath), ".gitignore");
  if (status === "exposed" || (status === "loose" && !/^\/?\.env$/m.test(readTextFile(ignoreFile) ?? ""))) {
    appendLines(ignoreFile, ["/.env"]);
    changed.push(ignoreFile);
    // Git does not read an ignore file that is a link, or is in UTF-16.
    if ((await gitStatusOf(environment)) === "exposed")
      throw new UserError(`Git does not obey ${ignoreFile}, so .env could be committed. Make it a plain UTF-8 file.`);
  }
  if (!stats) appendLines(envPath, [HEADER], 0o600);
  if (stats && isShared(stats.mode)) chmodSync(envPath, 0o600);
  return !stats || isShared(stats.mode) ? [...changed, envPath] : changed;
}

export function appendVariables(envPath: string, variables: Record<string, string>): void {
  // dotenv reads `\n` in double quotes as a line break.
  const quoted = (value: string): string => (/^[\w.:/+=@-]+$/.test(value) ? value : JSON.stringify(value));
  const lines = Object.entries(variables).map(([name, value]) => `${name}=${quoted(value)}`);
  appendLines(envPath, lines, 0o600);
}

function isShared(mode: number): boolean {
  return (mode & 0o077) !== 0;
}

function appendLines(path: string, lines: string[], mode?: number): void {
  const before = readTextFile(path) ?? "";
  const text = `${/[^\n]$/.test(before) ? "\n" : ""}${lines.join("\n")}\n`;
  try {
    appendFileSync(path, encodeLike(path, text), { mode, flush: true });
  } catch (error) {
    throw new UserError(`Cannot write ${path}: ${messageOf(error)}.`);
  }
}

/** Windows tools may have saved the file as UTF-16, or with CRLF. */
function encodeLike(path: string, text: string): Buffer {
  const bytes = existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
  const lines = bytes.includes("\r") ? text.replaceAll("\n", "\r\n") : text;
  if (bytes[0] === 0xff) return Buffer.from(lines, "utf16le");
  return bytes[0] === 0xfe ? Buffer.from(lines, "utf16le").swap16() : Buffer.from(lines);
}
