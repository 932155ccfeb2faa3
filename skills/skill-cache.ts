import { mkdir, readdir, readFile, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { SkillRef } from "../core/protocol/claim.ts";
import { hashOf, type SkillFile, unpackBundle } from "./bundle.ts";
import { nameSkill } from "./skill-file.ts";

const UNUSED_MS = 30 * 24 * 3_600_000;

type Download = (hash: string) => Promise<string>;

/** A host's skills, each stored under its hash and verified whenever it is read. */
export interface SkillCache {
  /** The files to install in a folder called `ref.name`. */
  files(ref: SkillRef, download: Download): Promise<SkillFile[]>;
}

export function createSkillCache(directory: string): SkillCache {
  const loading = new Map<string, Promise<string>>();
  return {
    async files({ name, hash }, download) {
      if (!/^[0-9a-f]{64}$/.test(hash)) throw new Error(`The skill ${name} has no valid hash.`);
      const bundle = loading.get(hash) ?? load(directory, hash, download).finally(() => loading.delete(hash));
      loading.set(hash, bundle);
      return nameSkill(unpackBundle(await bundle), name);
    },
  };
}

async function load(directory: string, hash: string, download: Download): Promise<string> {
  const path = join(directory, `${hash}.json`);
  const cached = await readFile(path, "utf8").catch(() => "");
  if (hashOf(cached) === hash) {
    await utimes(path, new Date(), new Date());
    return cached;
  }
  const bundle = await download(hash);
  if (hashOf(bundle) !== hash) throw new Error(`The download of skill ${hash} does not match its hash.`);
  await mkdir(directory, { recursive: true, mode: 0o700 });
  // A copy torn by a crash fails its check and is downloaded again.
  await writeFileAtomic(path, bundle, { mode: 0o600, fsync: false });
  await removeUnused(directory);
  return bundle;
}

/** The cache grows only by downloads, so that is when it is pruned. */
async function removeUnused(directory: string): Promise<void> {
  const names = (await readdir(directory)).filter((name) => /^[0-9a-f]{64}\.json$/.test(name));
  await Promise.allSettled(
    names.map(async (name) => {
      const path = join(directory, name);
      if (Date.now() - (await stat(path)).mtimeMs > UNUSED_MS) await rm(path);
    }),
  );
}
