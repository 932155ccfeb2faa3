import { readFile, realpath, stat } from "node:fs/promises";
import { basename, sep } from "node:path";
import { codeOf, UserError } from "../core/errors.ts";
import { INSIDE_RUN } from "./client.ts";

const MAX_BYTES = 25 * 2 ** 20;

/** Reads files to send with a comment. Inside a run they must be in its environment, wherever a link points. */
export async function readAttachments(paths: string[]): Promise<{ name: string; base64: string }[]> {
  const files = [];
  let bytes = 0;
  for (const path of paths) {
    const unreadable = (cause: unknown): never => {
      const why = codeOf(cause) === "ENOENT" ? "it does not exist" : codeOf(cause);
      throw new UserError(`Cannot attach ${path}: ${why}.`, { cause });
    };
    const real = await realpath(path).catch(unreadable);
    if (INSIDE_RUN) await requireInEnvironment(path, real);
    const stats = await stat(real);
    if (!stats.isFile()) throw new UserError(`Cannot attach ${path}: it is not a file.`);
    bytes += stats.size;
    if (bytes > MAX_BYTES) throw new UserError(`Cannot attach ${path}: a comment's files may total 25 MiB.`);
    files.push({ name: basename(path), base64: await readFile(real, "base64").catch(unreadable) });
  }
  return files;
}

async function requireInEnvironment(path: string, real: string): Promise<void> {
  const environment = process.env.CREWLINE_ENVIRONMENT;
  if (environment && real.startsWith((await realpath(environment)) + sep)) return;
  throw new UserError(`Cannot attach ${path}: a run can attach only files under ${environment ?? "its environment"}.`, {
    status: 403,
  });
}
