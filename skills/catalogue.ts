import { once } from "node:events";
import { realpath } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { type FSWatcher, watch } from "chokidar";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { messageOf, UserError } from "../core/errors.ts";
import type { Logger } from "../core/log.ts";
import type { SkillRef } from "../core/protocol/claim.ts";
import { MAX_SKILL_BYTES } from "./bundle.ts";
import { type LoadedSkill, loadSkill } from "./load-skill.ts";
import { isWithin, LEFT_OUT } from "./read-folder.ts";
import { parseSkillSource } from "./skill-source.ts";

/** The bot's skills, kept current in memory so that a claim reads no file. */
export interface SkillCatalogue {
  /** Loads these skills, or loads them again, and follows changes to those on a path. */
  load(sources: string[], baseDirectory: string): Promise<void>;
  /** One agent's skills, which must have been loaded. No two have the same name. */
  refs(sources: string[], baseDirectory: string): SkillRef[];
  bundle(hash: string): Promise<string | undefined>;
  close(): Promise<void>;
}

interface Entry {
  skill?: LoadedSkill;
  /** Why the latest attempt to load it failed. */
  problem?: string;
  watcher?: Promise<FSWatcher>;
  /** Loads run in turn, so that the last one to finish has read the latest files. */
  inTurn: ReturnType<typeof pLimit>;
}

export function createSkillCatalogue({ cacheDirectory, log }: { cacheDirectory: string; log: Logger }): SkillCatalogue {
  const entries = new Map<string, Entry>();
  // A claim may name a version that is replaced before its daemon asks for it.
  const replaced = new LRUCache<string, string>({
    maxSize: 8 * MAX_SKILL_BYTES,
    sizeCalculation: (text) => text.length,
  });
  const keyOf = (source: string, baseDirectory: string): string => `${baseDirectory}\0${source}`;

  async function loadOne(source: string, baseDirectory: string): Promise<void> {
    const entry = entries.get(keyOf(source, baseDirectory)) ?? { inTurn: pLimit(1) };
    entries.set(keyOf(source, baseDirectory), entry);
    const warn = (reason: string): void => log.warn({ skill: source, reason }, "Keeping a skill's last good version");
    const read = async (): Promise<void> => {
      const skill = await loadSkill(source, { baseDirectory, cacheDirectory, onStale: warn }).catch((error) => {
        entry.problem = messageOf(error);
        throw error;
      });
      if (entry.skill && entry.skill.ref.hash !== skill.ref.hash) {
        replaced.set(entry.skill.ref.hash, entry.skill.bundle);
        log.info({ skill: source, hash: skill.ref.hash }, "A skill changed");
      }
      entry.skill = skill;
    };
    const onChange = (): void => {
      if (entry.inTurn.pendingCount === 0) entry.inTurn(read).catch((error) => warn(messageOf(error)));
    };
    await entry.inTurn(read);
    const { kind, folder } = parseSkillSource(source, baseDirectory);
    if (kind !== "path" || entry.watcher) return;
    entry.watcher = watchFolder(folder, baseDirectory, onChange, (error) => warn(messageOf(error)));
    await entry.watcher;
    // The files may have changed before the watcher was ready.
    await entry.inTurn(read);
  }

  return {
    async load(sources, baseDirectory) {
      const results = await Promise.allSettled([...new Set(sources)].map((source) => loadOne(source, baseDirectory)));
      const problems = results.flatMap((result) => (result.status === "rejected" ? messageOf(result.reason) : []));
      if (problems.length > 0) throw new UserError(problems.join("\n"));
    },
    refs(sources, baseDirectory) {
      const refs = sources.map((source) => {
        const entry = entries.get(keyOf(source, baseDirectory));
        if (entry?.skill) return entry.skill.ref;
        // Its folder or remote may be there by now, and then the run's retry finds it.
        if (entry?.inTurn.activeCount === 0) loadOne(source, baseDirectory).catch(() => undefined);
        throw new UserError(entry?.problem ?? `The skill ${source} is still being loaded.`);
      });
      return withDistinctNames(refs);
    },
    bundle: async (hash) =>
      [...entries.values()].find(({ skill }) => skill?.ref.hash === hash)?.skill?.bundle ?? replaced.get(hash),
    async close() {
      await Promise.allSettled([...entries.values()].map(async ({ watcher }) => (await watcher)?.close()));
    },
  };
}

/** Also watches the folders above, since `git checkout` removes a folder and makes a new one. */
async function watchFolder(
  path: string,
  baseDirectory: string,
  onChange: () => void,
  onError: (error: unknown) => void,
): Promise<FSWatcher> {
  const [folder, base] = await Promise.all([realpath(path), realpath(baseDirectory)]);
  const watcher = watch(isWithin(base, folder) ? base : dirname(folder), {
    ignoreInitial: true,
    followSymlinks: false,
    ignored: (other) => !isWithin(other, folder) && (!isWithin(folder, other) || LEFT_OUT.has(basename(other))),
  });
  watcher.on("all", onChange).on("error", onError);
  // Only raw events report a new run bit, or a second write within a few milliseconds.
  watcher.on("raw", (_event, name, details) => {
    const { watchedPath = "" } = details as { watchedPath?: string };
    if (isWithin(folder, resolve(watchedPath, name ?? ""))) onChange();
  });
  await once(watcher, "ready").catch(onError);
  return watcher;
}

function withDistinctNames(refs: SkillRef[]): SkillRef[] {
  const byName = new Map<string, SkillRef>();
  for (const ref of refs) {
    if (byName.get(ref.name)?.hash === ref.hash) continue;
    const name = byName.has(ref.name) ? `${ref.name.slice(0, 55).replace(/-$/, "")}-${ref.hash.slice(0, 8)}` : ref.name;
    byName.set(name, { ...ref, name });
  }
  return [...byName.values()];
}
