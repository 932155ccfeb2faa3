import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { join, sep } from "node:path";
import { UserError } from "../core/errors.ts";
import { readTextFile } from "../core/text-file.ts";
import { MAX_SKILL_BYTES, MAX_SKILL_FILES, type SkillFile } from "./bundle.ts";
import { SKILL_FILE } from "./skill-file.ts";

/** Never part of a skill. `.env` holds secrets that an agent must not be handed. */
export const LEFT_OUT: ReadonlySet<string> = new Set([".git", ".env", ".DS_Store", "__pycache__"]);

/** Reads a skill's files. A link is replaced by what it points to, which must be in the folder. */
export async function readSkillFolder(folder: string): Promise<SkillFile[]> {
  const root = await realpath(folder);
  if (!(await stat(root)).isDirectory()) throw new UserError(`it is a file. Name the folder that holds ${SKILL_FILE}`);
  const mainNames = (await readdir(root)).filter((name) => name.toLowerCase() === SKILL_FILE.toLowerCase());
  const mainName = mainNames.includes(SKILL_FILE) ? SKILL_FILE : mainNames[0];
  if (!mainName) throw new UserError(`it has no ${SKILL_FILE}. Name the folder that holds one`);

  const files: SkillFile[] = [];
  let entries = 0;
  let bytes = 0;
  const read = async (path: string, ancestors: string[]): Promise<void> => {
    const real = await realpath(join(root, path));
    if (!isWithin(root, real)) throw new UserError(`${path} links to outside the folder. Copy the file in instead`);
    if (ancestors.includes(real)) throw new UserError(`${path} links to a folder that contains it. Remove the link`);
    if (path.includes("\\")) throw new UserError(`${path} has a backslash in its name. Rename it`);
    if (path && ++entries > MAX_SKILL_FILES)
      throw new UserError(`it has more than ${MAX_SKILL_FILES} files and folders`);
    const stats = await stat(real);
    if (stats.isDirectory()) {
      for (const name of await readdir(real)) {
        if (!LEFT_OUT.has(name)) await read(path ? `${path}/${name}` : name, [...ancestors, real]);
      }
      return;
    }
    if (!stats.isFile()) throw new UserError(`${path} is not a regular file. Remove it`);
    bytes += stats.size;
    if (bytes > MAX_SKILL_BYTES) throw new UserError(`it is larger than ${MAX_SKILL_BYTES / 2 ** 20} MiB`);
    files.push(
      path === mainName
        ? { path: SKILL_FILE, content: Buffer.from(readTextFile(real) ?? ""), executable: false }
        : { path, content: await readFile(real), executable: (stats.mode & 0o100) !== 0 },
    );
  };
  await read("", []);
  return files;
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
