import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { messageOf, UserError } from "../../core/errors.ts";
import { decodeText } from "../../core/text-file.ts";
import { unlessAborted } from "../workdirs/unless-aborted.ts";
import type { CacheGit, Login } from "./cache-git.ts";

const MIRRORED = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
const PATIENCE_MS = 10_000;
const DEFAULT_BRANCH_TRUSTED_MS = 10 * 60_000;

/** A bare mirror of one repository's branches and tags. */
export interface RepoCache {
  url: string;
  folder: string;
  git: CacheGit;
  /** As of the last fetch: each ref's commit. */
  refs: Map<string, string>;
  defaultBranch: string;
  /** Epoch milliseconds; 0 until a first fetch has finished. */
  fetchedAt: number;
  /** Why the latest fetch failed, if it did. */
  failure?: string;
  /** Resolves after a fetch that began after this call. Callers that wait together share it. */
  fetch(options?: { run?: string; also?: string }): Promise<void>;
  /** Fetches only if the last fetch is older than this. An old copy will do when the remote is slow or away. */
  freshen(maxAgeMs: number, run?: string): Promise<void>;
  /** Runs a change to the cache while no other is going on. */
  exclusively<Result>(change: () => Promise<Result>): Promise<Result>;
  /** The first of these files that the default branch has, ignoring letter case. */
  readFile(paths: string[]): Promise<string | undefined>;
}

export async function openRepoCache(
  url: string,
  folder: string,
  git: CacheGit,
  borrowLogin: (url: string, run?: string) => Promise<Login>,
): Promise<RepoCache> {
  const stamp = join(folder, "fetched");
  const exclusively = pLimit(1);
  const files = new Map<string, { commit: string; text: Promise<string | undefined> }>();
  let next: { also: Set<string>; done: Promise<void> } | undefined;
  let latest: Promise<void> | undefined;
  let defaultBranchAskedAt = 0;

  const readRefs = async (): Promise<void> => {
    const lines = await git(["for-each-ref", "--format=%(refname) %(*objectname) %(objectname)"]);
    cache.refs = new Map([...lines.matchAll(/^([^ ]+) +(\w+).*$/gm)].map(([, ref = "", commit = ""]) => [ref, commit]));
    cache.defaultBranch = readFileSync(join(folder, "HEAD"), "utf8").trim().replace("ref: refs/heads/", "");
  };

  const fetchNow = async (also: string[], run?: string): Promise<void> => {
    const { url } = cache;
    const remote = { url, login: await borrowLogin(url, run) };
    const refspecs = [...MIRRORED, ...also.map((ref) => `+${ref}:${ref}`)];
    const known = cache.refs.has(`refs/heads/${cache.defaultBranch}`);
    const ask = !known || Date.now() - defaultBranchAskedAt > DEFAULT_BRANCH_TRUSTED_MS;
    const [, head] = await Promise.all([
      git(["fetch", "--quiet", "--prune", "--update-shallow", "--no-write-fetch-head", "--", url, ...refspecs], {
        remote,
      }),
      ask ? git(["ls-remote", "--symref", "--", url, "HEAD"], { remote }).catch(() => "") : "",
    ]);
    const target = /^ref: (refs\/heads\/[^\t]+)\tHEAD$/m.exec(head)?.[1];
    if (target) {
      await git(["symbolic-ref", "HEAD", target]);
      defaultBranchAskedAt = Date.now();
    }
    await readRefs();
    const standIn = standInForDefault(cache);
    if (standIn) {
      await git(["symbolic-ref", "HEAD", `refs/heads/${standIn}`]);
      cache.defaultBranch = standIn;
    }
    writeFileSync(stamp, "");
    cache.fetchedAt = Date.now();
  };

  const cache: RepoCache = {
    ...{ url, folder, git, exclusively, refs: new Map(), defaultBranch: "main", fetchedAt: 0 },
    fetch({ run, also } = {}) {
      if (!next) {
        const refs = new Set<string>();
        const done = exclusively(async () => {
          next = undefined;
          try {
            await fetchNow([...refs], run);
            cache.failure = undefined;
          } catch (error) {
            cache.failure = messageOf(error);
            throw new UserError(
              `Could not fetch ${cache.url}. Check its URL and the login for it. ${messageOf(error)}`,
            );
          } finally {
            if (latest === done) latest = undefined;
          }
        });
        next = { also: refs, done };
        latest = done;
      }
      if (also) next.also.add(also);
      return next.done;
    },
    async freshen(maxAgeMs, run) {
      if (cache.fetchedAt > 0 && Date.now() - cache.fetchedAt <= maxAgeMs) return;
      const fetching = latest ?? cache.fetch({ run });
      if (cache.fetchedAt === 0) return fetching;
      await unlessAborted(fetching, AbortSignal.timeout(PATIENCE_MS)).catch(() => {});
    },
    async readFile(paths) {
      const commit = cache.refs.get(`refs/heads/${cache.defaultBranch}`);
      if (!commit) return undefined;
      const key = paths.join("\n");
      if (files.get(key)?.commit !== commit) files.set(key, { commit, text: firstFile(git, commit, paths) });
      return files.get(key)?.text.catch((error) => {
        files.delete(key);
        throw error;
      });
    },
  };

  removeStaleLocks(folder);
  if (existsSync(stamp)) {
    await readRefs();
    cache.fetchedAt = statSync(stamp).mtimeMs;
  } else {
    await git(["init", "--quiet", "--bare", "--template=", "--initial-branch=main"]);
  }
  return cache;
}

/** A remote's HEAD may be detached, or name a branch that nobody pushed, as after `git init --bare`. */
function standInForDefault({ refs, defaultBranch }: RepoCache): string | undefined {
  if (refs.has(`refs/heads/${defaultBranch}`)) return undefined;
  const branches = [...refs.keys()].flatMap((ref) => /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? []);
  return branches.length === 1 ? branches[0] : ["main", "master"].find((name) => branches.includes(name));
}

/** Links are passed over, which also serves the usual `CLAUDE.md` that links to `AGENTS.md`. */
async function firstFile(git: CacheGit, commit: string, paths: string[]): Promise<string | undefined> {
  const folders = new Set(paths.map((path) => path.replace(/[^/]*$/, "") || "."));
  const listing = await git(["ls-tree", "-l", commit, "--", ...folders]);
  const blobs = [...listing.matchAll(/^100\d+ blob (\w+) +(\d+)\t(.*)$/gm)];
  for (const path of paths) {
    const [, blob, size] = blobs.find(([, , , name]) => name?.toLowerCase() === path.toLowerCase()) ?? [];
    if (!blob) continue;
    if (Number(size) > 2 ** 18) return `(${path} is too long to include here. Read it in the checkout.)`;
    return decodeText(Buffer.from(await git(["cat-file", "blob", blob], { encoding: "latin1" }), "latin1"));
  }
  return undefined;
}

/** No git is at work in a cache that this daemon has not opened yet, so any lock there is from a crash. */
function removeStaleLocks(folder: string): void {
  const refs = join(folder, "refs");
  const inRefs = existsSync(refs) ? readdirSync(refs, { recursive: true }).map((name) => `refs/${name}`) : [];
  for (const name of [...readdirSync(folder), ...inRefs]) if (name.endsWith(".lock")) rmSync(join(folder, name));
}
