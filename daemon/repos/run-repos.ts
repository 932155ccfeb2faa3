import { resolve } from "node:path";
import pLimit from "p-limit";
import { UserError } from "../../core/errors.ts";
import type { RunRoutes } from "../../core/protocol/api.ts";
import type { Claim, ClaimedProject, PullRequestHead } from "../../core/protocol/claim.ts";
import { findRepo, repoIdentity, sameRepo } from "../../core/repo-urls.ts";
import { isWithin, realPathOf } from "../sandbox/paths.ts";
import type { Checkout, Environment } from "../workdirs/environments.ts";
import type { WorkHost } from "../workdirs/host.ts";
import type { LocalDirectory } from "../workdirs/run-sandbox.ts";
import { unlessAborted } from "../workdirs/unless-aborted.ts";
import { branchName } from "./branch-name.ts";
import { checkOut, findCheckout } from "./checkout.ts";
import { checkoutFolder } from "./checkout-folder.ts";
import type { CheckoutGit } from "./checkout-git.ts";
import { describeLeftOut } from "./left-out.ts";
import { openPull } from "./open-pull.ts";
import { type PushRequest, pushCheckout } from "./push.ts";
import { FRESH_MS } from "./repo-caches.ts";
import { setAsideEarlier } from "./set-aside.ts";
import { addWorktree } from "./worktree.ts";

export type RunRoute<Name extends Exclude<keyof RunRoutes, `GET ${string}`>> = (
  given: RunRoutes[Name]["takes"],
) => Promise<RunRoutes[Name]["gives"]>;

/** A project's repositories, for one run. */
export interface RunRepos {
  /** Readies the first repository, and the cache that the brief's rules come from. */
  start(): Promise<Remarks>;
  list(): Checkout[];
  /** The checkout that a folder is in, or the only one. */
  at(cwd: string): Checkout;
  checkout: RunRoute<"POST /run/repo/checkout">;
  push: RunRoute<"POST /run/repo/push">;
  openPull: RunRoute<"POST /run/pr/open">;
}

/** What is not as one would expect. `notes` are for the agent, and `warnings` for the thread as well. */
interface Remarks {
  notes: string[];
  warnings: string[];
}

interface RunOptions {
  claim: Claim;
  environment: Environment;
  local?: LocalDirectory;
  git: CheckoutGit;
  signal: AbortSignal;
}

export function runRepos({ caches, call }: WorkHost, { claim, environment, local, git, signal }: RunOptions): RunRepos {
  const { run, project } = claim;
  const { record } = environment;
  const repos = project?.repos ?? [];
  const ownBranch = branchName(project?.branch ?? "", { agent: claim.agent.name, queueKey: claim.queueKey });
  const oneAtATime = pLimit(1);
  let localCheckout: Checkout | undefined;

  const pullIn = (url: string): PullRequestHead | undefined =>
    claim.thread.pull && sameRepo(claim.thread.pull.repo, url) ? claim.thread.pull : undefined;
  const branchIn = (url: string): string => {
    const pull = pullIn(url);
    return pull && !pull.fork ? pull.branch : ownBranch;
  };
  const list = (): Checkout[] => [
    ...(localCheckout ? [localCheckout] : []),
    ...repos.flatMap((url) => findCheckout(environment, url) ?? []),
  ];

  const update = async (
    url: string,
    { fetch, ref }: { fetch: boolean; ref?: string },
  ): Promise<Remarks & { path: string }> => {
    const cache = await caches.open(url);
    const pull = pullIn(url);
    const lacksBranch = claim.branches.some(
      (one) => sameRepo(one.repo, url) && !cache.refs.has(`refs/heads/${one.branch}`),
    );
    const mustFetch = fetch || pull || lacksBranch;
    await unlessAborted(mustFetch ? cache.fetch({ run, also: pull?.fetchRef }) : cache.freshen(FRESH_MS, run), signal);
    const base = url === repos[0] || cache.refs.has(`refs/heads/${project?.base}`) ? project?.base : undefined;
    const folder = checkoutFolder(repos, url);
    const stale = Date.now() - cache.fetchedAt > FRESH_MS;
    const replaced = findCheckout(environment, url)
      ? undefined
      : setAsideEarlier(environment, folder, ({ repo, directory }) => !directory && sameRepo(repo, url));
    const [made, leftOut] = await Promise.all([
      checkOut({ environment, git, cache, folder, branch: branchIn(url), base, pull, ref }),
      describeLeftOut(cache),
    ]);
    const why = cache.failure ?? "It is slow to answer.";
    const old =
      stale && `${url} could not be fetched. Its checkout is from ${new Date(cache.fetchedAt).toISOString()}. ${why}`;
    return { path: made.checkout.path, notes: present(made.behind, leftOut), warnings: present(replaced, old) };
  };

  const startLocal = async ({ path: directory, use }: LocalDirectory): Promise<Remarks> => {
    const options = { directory, branch: ownBranch, base: project?.base };
    const { path, warning } =
      use === "worktree" ? await addWorktree(environment, git, options) : { path: directory, warning: undefined };
    const earlier = record.checkouts.find((checkout) => checkout.path === path);
    localCheckout = { pushed: [], ...earlier, repo: repos[0] ?? directory, path, branch: ownBranch, directory };
    record.checkouts = [...record.checkouts.filter((checkout) => checkout !== earlier), localCheckout];
    return { notes: [], warnings: present(warning) };
  };

  const startCheckout = async (url: string): Promise<Remarks> => {
    // People push to a pull request between runs, and ask about what they pushed. Other follow-ups need no git.
    if (!pullIn(url) && findCheckout(environment, url)?.branch === ownBranch) return { notes: [], warnings: [] };
    return update(url, { fetch: false }).catch((error) => {
      const problem = [`The checkout of ${url} could not be made or updated. ${reasonOf(error)}`];
      // A team that uses only a repository's issues may give no right to its code, and must not hear so each time.
      const mayBeUnwanted = project?.implied && !findCheckout(environment, url);
      return mayBeUnwanted ? { notes: problem, warnings: [] } : { notes: [], warnings: problem };
    });
  };

  const fetchRules = async (url: string): Promise<string[]> => {
    try {
      await unlessAborted((await caches.open(url)).freshen(Number.POSITIVE_INFINITY, run), signal);
      return [];
    } catch (error) {
      return [`The repository's rules for agents could not be read. ${reasonOf(error)}`];
    }
  };

  const at = (cwd: string): Checkout => {
    const all = list();
    const found = all.find(({ path }) => isWithin(resolve(cwd), path)) ?? (all.length === 1 ? all[0] : undefined);
    if (found) return found;
    if (all.length === 0) throw new UserError("Nothing is checked out. Run `crewline repo checkout URL` first.");
    throw new UserError(`Run this inside one of the checkouts: ${all.map(({ path }) => path).join(", ")}.`);
  };

  const pushRequest = async (cwd: string): Promise<PushRequest> => {
    const checkout = at(cwd);
    if (repos.length === 0) throw new UserError("The project lists no repository to push to. Add one under `repos`.");
    // Git would run outside the sandbox on a repository that the agent can write.
    if (local && isWithin(realPathOf(repoIdentity(checkout.repo) ?? "") ?? "/", local.path)) {
      throw new UserError(`Your commits are in ${local.path} already. There is nowhere else to push them.`);
    }
    const branch = branchIn(checkout.repo);
    return { claim, environment, checkout, branch, cache: await caches.open(checkout.repo), git, call, signal };
  };

  return {
    list,
    at,
    async start() {
      const [first] = repos;
      const url = local ? undefined : (repos.find(pullIn) ?? first);
      const remarks = local ? await startLocal(local) : url ? await startCheckout(url) : { notes: [], warnings: [] };
      if (first && first !== url && hasRulesInBrief(project)) remarks.warnings.push(...(await fetchRules(first)));
      return remarks;
    },
    checkout: ({ url: spelling, ref }) =>
      oneAtATime(async () => {
        const url = findRepo(repos, spelling);
        if (!url) {
          const choice =
            repos.length > 0 ? `Choose one of: ${repos.join(", ")}.` : "List them under the project's `repos`.";
          throw new UserError(`${spelling} is not a repository of this thread's project. ${choice}`, { status: 403 });
        }
        if (localCheckout?.repo === url && ref === undefined) return { path: localCheckout.path, branch: ownBranch };
        const { path, notes, warnings } = await update(url, { fetch: true, ref });
        return { path, branch: branchIn(url), note: [...warnings, ...notes].join("\n") || undefined };
      }),
    push: ({ cwd }) => oneAtATime(async () => pushCheckout(await pushRequest(cwd))),
    openPull: ({ cwd, ...given }) => oneAtATime(async () => openPull(await pushRequest(cwd), given)),
  };
}

/** In place, the provider reads the directory's own file. */
export function hasRulesInBrief(project?: ClaimedProject): boolean {
  return !project?.directory || project.worktree;
}

function present(...texts: (string | false | undefined)[]): string[] {
  return texts.flatMap((text) => text || []);
}

/** Any other error is a fault of the host, or the end of the run. */
function reasonOf(error: unknown): string {
  if (error instanceof UserError) return error.message;
  throw error;
}
