import { setMaxListeners } from "node:events";
import { mkdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { repoIdentity } from "../../core/repo-urls.ts";
import type { BotCall } from "../workdirs/host.ts";
import { digest, namesIn } from "../workdirs/records.ts";
import type { Trash } from "../workdirs/trash.ts";
import { cacheGit } from "./cache-git.ts";
import { openRepoCache, type RepoCache } from "./repo-cache.ts";

const REFRESH_MS = 30_000;
/** A cache that was fetched this recently is used as it is. */
export const FRESH_MS: number = 2 * REFRESH_MS;
const KEPT_FRESH_MS = 3 * 24 * 3_600_000;

export interface RepoCaches {
  /** Exists from this call on, so that a sandbox can show it before the first fetch. */
  folderOf(url: string): string;
  /** Opens a cache without fetching, and keeps it fresh in the background from now on. */
  open(url: string): Promise<RepoCache>;
  /** Repacks the open caches, and deletes those that are unused since then and that no checkout borrows from. */
  collect(unusedSince: number, borrowed: string[]): Promise<void>;
  stop(): void;
}

interface Options {
  directory: string;
  env: Record<string, string | undefined>;
  call: BotCall;
  trash: Trash;
  log: Logger;
}

export function openRepoCaches({ directory, env, call, trash, log }: Options): RepoCaches {
  const opened = new Map<string, { cache: Promise<RepoCache>; usedAt: number; failing?: boolean }>();
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const nameOf = (url: string): string => `${digest(repoIdentity(url) ?? url)}.git`;

  const folderOf = (url: string): string => {
    const folder = join(directory, nameOf(url));
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    utimesSync(folder, new Date(), new Date());
    return folder;
  };

  const timer = setInterval(() => {
    for (const entry of opened.values()) {
      if (Date.now() - entry.usedAt > KEPT_FRESH_MS) continue;
      entry.cache
        .then((cache) => cache.fetch())
        .then(
          () => Object.assign(entry, { failing: false }),
          (error) => {
            if (!entry.failing) log.warn(messageOf(error));
            entry.failing = true;
          },
        );
    }
  }, REFRESH_MS).unref();

  return {
    folderOf,
    async open(url) {
      const folder = folderOf(url);
      const entry = opened.get(nameOf(url)) ?? {
        usedAt: 0,
        cache: openRepoCache(url, folder, cacheGit(folder, env, stopping.signal), (repo, run) =>
          call("repo.credential", { repo, access: "fetch", run }),
        ),
      };
      entry.usedAt = Date.now();
      opened.set(nameOf(url), entry);
      const cache = await entry.cache.catch((error) => {
        opened.delete(nameOf(url));
        throw error;
      });
      // The configuration may have moved on to another spelling, say from HTTPS to SSH.
      cache.url = url;
      return cache;
    },
    async collect(unusedSince, borrowed) {
      const kept = new Set(borrowed.map(nameOf));
      for (const name of namesIn(directory)) {
        if (kept.has(name) || statSync(join(directory, name)).mtimeMs > unusedSince) continue;
        opened.delete(name);
        trash.put(directory, name);
      }
      for (const entry of opened.values()) {
        const cache = await entry.cache;
        await cache.exclusively(() => cache.git(["gc", "--auto", "--quiet"]));
      }
    },
    stop() {
      clearInterval(timer);
      stopping.abort();
    },
  };
}
