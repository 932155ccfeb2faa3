import { statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { type CheckoutGit, checkoutGit } from "../repos/checkout-git.ts";
import { unlockWorktrees } from "../repos/worktree.ts";
import type { Environment } from "./environments.ts";
import type { WorkHost } from "./host.ts";
import { namesIn } from "./records.ts";
import { sandboxFor } from "./run-sandbox.ts";
import { listInside, statInside } from "./safe-files.ts";
import { ARTIFACTS } from "./setup.ts";
import { unlessAborted } from "./unless-aborted.ts";

const HOUR = 3_600_000;
const KEEP = {
  artifacts: 12 * HOUR,
  closed: 24 * HOUR,
  orphan: 72 * HOUR,
  idle: 14 * 24 * HOUR,
  cache: 30 * 24 * HOUR,
};
const GIT_TIME_LIMIT_MS = 120_000;

/** Prints what kind of work would be lost. Its input lists commits that are safe elsewhere. */
const FIND_WORK = `
cd "$0"
changes=$(git --no-optional-locks status --porcelain --untracked-files=normal)
[ -z "$changes" ] || { echo "uncommitted changes"; exit; }
if [ "$1" = worktree ]; then commits=$(git rev-list -1 HEAD --not --branches)
else commits=$(git rev-list -1 --ignore-missing --stdin HEAD --branches refs/stash --not --remotes); fi
[ -z "$commits" ] || echo "unpushed commits"`;

const IS_UNTRACKED = 'cd "$0"; files=$(git --literal-pathspecs ls-files -- "$1"); [ -z "$files" ]';

/** One pass over a workspace's environments and caches. What it cannot look up or look into, it keeps. */
export async function collectGarbage(host: WorkHost, now: number, stop: AbortSignal): Promise<void> {
  const { environments, log } = host;
  const ids = environments.ids().filter((id) => !environments.inUse(id));
  const lookup = ids.length > 0 ? host.call("environments.lookup", { ids }) : Promise.resolve([]);
  const pairs = await unlessAborted(lookup, stop).catch((error) =>
    log.debug({ err: error }, "environments could not be looked up, so all are kept"),
  );
  const closings = new Map(pairs?.map(({ id, closedAt }) => [id, closedAt ?? Number.POSITIVE_INFINITY]));
  for (const id of pairs ? ids : []) {
    if (stop.aborted) return;
    const environment = environments.inUse(id) ? undefined : environments.peek(id);
    if (!environment) continue;
    await collectEnvironment(host, environment, { now, closedAt: closings.get(id), stop }).catch((error) =>
      log.warn({ err: error, environment: id }, "an environment could not be collected, so it is kept"),
    );
  }

  const projectCaches = join(host.directory, "caches");
  for (const name of namesIn(projectCaches)) {
    if (statSync(join(projectCaches, name)).mtimeMs < now - KEEP.cache) host.trash.put(projectCaches, name);
  }
  const records = environments.ids().map((id) => environments.peek(id)?.record);
  const borrowed = records.flatMap((record) => record?.checkouts.map(({ repo }) => repo) ?? []);
  await host.caches.collect(records.includes(undefined) ? 0 : now - KEEP.cache, borrowed);
}

/** `closedAt` is unset for an environment that no pair uses. */
async function collectEnvironment(
  host: WorkHost,
  environment: Environment,
  { now, closedAt, stop }: { now: number; closedAt?: number; stop: AbortSignal },
): Promise<void> {
  const { id, record, workdir } = environment;
  const idle = now - record.usedAt;
  const expired =
    closedAt === undefined ? idle > KEEP.orphan : idle > KEEP.idle || Math.min(idle, now - closedAt) > KEEP.closed;
  const removeAll = (): void => {
    unlockWorktrees(environment);
    host.trash.put(join(environment.root, ".."), id);
  };
  if (record.spare) return removeAll();
  if (!expired && (record.artifactsRemoved || idle <= KEEP.artifacts)) return;

  const read = record.checkouts.map(({ repo, directory }) => directory ?? host.caches.folderOf(repo));
  const sandbox = sandboxFor(host, { environment, agent: { sandbox: record.sandbox }, env: {}, read });
  const timeLimit = AbortSignal.timeout(GIT_TIME_LIMIT_MS);
  const git = checkoutGit(sandbox.launch, AbortSignal.any([stop, timeLimit]));
  const work = expired ? await findWork(environment, git) : undefined;
  const remove = expired && !work;
  const artifacts = remove || record.artifactsRemoved ? [] : await findArtifacts(workdir, git);

  // A run may have taken it while git was asked. Nothing below waits, so none can from here on.
  if (host.environments.inUse(id) || host.environments.peek(id)?.record.usedAt !== record.usedAt) return;
  if (remove) return removeAll();
  for (const path of artifacts) host.trash.put(workdir, relative(workdir, path));
  if (artifacts.length > 0) for (const folder of Object.keys(record.setups)) record.setups[folder] = "";
  Object.assign(record, { artifactsRemoved: true, keptBecause: work });
  environment.save();
}

/** Also looks at repositories that the agent made or cloned by itself. */
async function findWork({ workdir, record }: Environment, git: CheckoutGit): Promise<string | undefined> {
  for (const name of repositoriesIn(workdir)) {
    const path = join(workdir, name);
    const checkout = record.checkouts.find((one) => one.path === path);
    const input = [checkout?.start, ...(checkout?.pushed ?? [])].flatMap((commit) => (commit ? `^${commit}\n` : []));
    const kind = checkout?.directory ? "worktree" : "clone";
    const { exitCode, stdout } = await git(path, FIND_WORK, [kind], { input: input.join("") });
    if (exitCode !== 0) return `git cannot read ${name}`;
    if (stdout) return `${name} has ${stdout}`;
  }
  return undefined;
}

function repositoriesIn(workdir: string): string[] {
  const names = [".", ...listInside(workdir, ".")].filter((name) => !name.startsWith(".crewline-partial-"));
  return names.filter((name) => statInside(workdir, `${name}/.git`));
}

/** Some repositories commit their node_modules. Those are source, and stay. */
async function findArtifacts(folder: string, git: CheckoutGit, repository?: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const inside = entries.some(({ name }) => name === ".git") ? folder : repository;
  const found: string[] = [];
  for (const { name } of entries.filter((entry) => entry.isDirectory() && entry.name !== ".git")) {
    const path = join(folder, name);
    if (!ARTIFACTS.includes(name)) found.push(...(await findArtifacts(path, git, inside)));
    else if (!inside || (await git(inside, IS_UNTRACKED, [path])).exitCode === 0) found.push(path);
  }
  return found;
}
