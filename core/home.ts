import { randomBytes } from "node:crypto";
import { linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf, UserError } from "./errors.ts";
import { readTextFile } from "./text-file.ts";

export type TokenFile = "admin-token" | "daemon-token";
type RecordFile = "bot-url" | "public-url" | "other-databases";

export function readHomeFile(home: string, name: TokenFile | RecordFile): string | undefined {
  return readTextFile(join(home, name))?.trim();
}

export function writeHomeFile(home: string, name: RecordFile, text: string): void {
  publish(join(home, name), text, renameSync);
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

function unusableHome(home: string, cause: unknown): UserError {
  return new UserError(`Cannot use ${home} (${messageOf(cause)}). Set CREWLINE_HOME to a folder that you can write.`);
}
