import { mkdir, mkdtemp, readFile, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import writeFileAtomic from "write-file-atomic";
import { UserError } from "../core/errors.ts";
import { hashOf, packBundle, type SkillFile, unpackBundle } from "./bundle.ts";
import { isWithin, readSkillFolder } from "./read-folder.ts";
import type { GitSource } from "./skill-source.ts";

const FETCH_TIMEOUT_MS = 60_000;

/**
 * Fetches a skill with this machine's git login. The last copy is kept, and stands in when the remote cannot be
 * reached, so that an outage there does not keep the bot from starting.
 */
export async function readGitSkill(
  source: GitSource,
  cacheDirectory: string,
  onStale?: (reason: string) => void,
): Promise<SkillFile[]> {
  await mkdir(cacheDirectory, { recursive: true, mode: 0o700 });
  const copyPath = join(cacheDirectory, `git-${hashOf(JSON.stringify(source))}.json`);
  const copy = await readFile(copyPath, "utf8")
    .then(unpackBundle)
    .catch(() => undefined);
  if (copy && /^[0-9a-f]{40}$/.test(source.ref)) return copy;

  const checkout = await realpath(await mkdtemp(join(cacheDirectory, "fetch-")));
  // In a git hook, `crewline check` inherits variables that point at the user's own repository.
  const env = { GIT_TERMINAL_PROMPT: "0", GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  const git = execa({ cwd: checkout, env, stdin: "ignore", timeout: FETCH_TIMEOUT_MS });
  try {
    await git("git", ["init", "--quiet", "--template="]);
    const fetch = await git("git", ["fetch", "--quiet", "--depth=1", "--", source.url, source.ref], { reject: false });
    if (fetch.failed) {
      const reason = fetch.timedOut ? "it took over a minute" : fetch.stderr.trim().split("\n")[0];
      const problem = `git could not fetch ${source.ref}: ${reason}`;
      if (!copy) throw new UserError(problem);
      onStale?.(problem);
      return copy;
    }
    const paths = ["--literal-pathspecs", "checkout", "--quiet", "FETCH_HEAD", "--", source.folder];
    const { failed } = await git("git", ["-c", "core.autocrlf=false", ...paths], { reject: false });
    if (failed) throw new UserError(`${source.ref} has no folder ${source.folder}`);
    const folder = await realpath(join(checkout, source.folder));
    if (!isWithin(checkout, folder)) throw new UserError(`${source.folder} links to outside the repository`);
    const files = await readSkillFolder(folder);
    await writeFileAtomic(copyPath, packBundle(files), { mode: 0o600 });
    return files;
  } finally {
    await rm(checkout, { recursive: true, force: true });
  }
}
