import { messageOf, UserError } from "../../core/errors.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import { sameRepo } from "../../core/repo-urls.ts";
import type { Checkout, Environment } from "../workdirs/environments.ts";
import type { BotCall } from "../workdirs/host.ts";
import type { CheckoutGit } from "./checkout-git.ts";
import { refuseNewLfsFiles } from "./left-out.ts";
import type { RepoCache } from "./repo-cache.ts";

const MAX_PUSH_BYTES = 2 ** 30;

/** Reads the wanted commit and the remote's from its input. A local directory may lack some of the remote's. */
const PACK = 'cd "$0"; git rev-list --objects --ignore-missing --stdin | git pack-objects --quiet --stdout';

export interface PushRequest {
  claim: Claim;
  environment: Environment;
  checkout: Checkout;
  /** Chosen by the daemon, never read from the checkout. */
  branch: string;
  cache: RepoCache;
  git: CheckoutGit;
  call: BotCall;
  signal: AbortSignal;
}

/** Publishes the checkout's HEAD. Its objects leave the sandbox as a pack, are checked, and are pushed from the cache. */
export async function pushCheckout(request: PushRequest): Promise<{ repo: string; branch: string; commit: string }> {
  const { claim, environment, checkout, branch, cache, git, call, signal } = request;
  const { run } = claim;
  const { repo } = checkout;
  const { pull } = claim.thread;
  if (pull?.fork) {
    throw new UserError(
      "This pull request comes from a fork, which Crewline does not push to. Suggest the change instead.",
    );
  }
  await call("repo.credential", { repo, access: "push", run });
  const commit = await headOf(git, checkout.path);
  await cache.fetch({ run });
  if (pull && sameRepo(pull.repo, repo) && [cache.defaultBranch, claim.project?.base].includes(branch)) {
    throw new UserError(`This pull request's head is ${branch}, a main branch, which Crewline does not push to.`);
  }
  await refuseNewLfsFiles(git, checkout, revisions(commit, [...cache.refs.values()]));
  await importCommit(request, commit);

  const ref = `refs/heads/${branch}`;
  await cache.exclusively(async () => {
    const tip = cache.refs.get(ref);
    if (tip === commit) return;
    if (tip) await refuseToDropCommits(request, tip, commit);
    const added = await commitsIn(cache, commit, [...cache.refs.values()]);
    // Noted first: a push can arrive though its answer is lost.
    checkout.pushed = [...new Set([...checkout.pushed, ...added])];
    environment.save();
    // Asked again, since the fetch may have outlasted the first login, or the run.
    const remote = { url: repo, login: await call("repo.credential", { repo, access: "push", run }) };
    const lease = `--force-with-lease=${ref}:${tip ?? ""}`;
    await cache
      .git(["push", "--quiet", "--no-follow-tags", lease, "--", repo, `${commit}:${ref}`], { remote, signal })
      .catch((error) => {
        throw new UserError(`Could not push ${branch} to ${repo}. ${messageOf(error)}`);
      });
    await cache.git(["update-ref", ref, commit]);
    cache.refs.set(ref, commit);
  });
  await call("run.pushed", { run, repo, branch });
  await git(checkout.path, 'git -C "$0" update-ref "refs/remotes/origin/$1" "$2"', [branch, commit]);
  return { repo, branch, commit };
}

export async function commitsIn(cache: RepoCache, commit: string, without: string[]): Promise<string[]> {
  const listed = await cache.git(["rev-list", "--stdin"], { input: revisions(commit, without) });
  return listed.split("\n").filter(Boolean);
}

async function headOf(git: CheckoutGit, path: string): Promise<string> {
  const { stdout, stderr } = await git(path, 'git -C "$0" rev-parse --quiet --verify "HEAD^{commit}"');
  if (/^[\da-f]{40}$/.test(stdout)) return stdout;
  throw new UserError(`${path} has no commit to push. Commit first. ${stderr}`.trim());
}

async function importCommit({ checkout, cache, git, signal }: PushRequest, commit: string): Promise<void> {
  const index = ["index-pack", "--stdin", "--strict", `--max-input-size=${MAX_PUSH_BYTES}`];
  try {
    const { exitCode, stderr } = await git(checkout.path, PACK, [], {
      input: revisions(commit, [...cache.refs.values()]),
      consume: (input) => cache.git(index, { input, signal }),
    });
    if (exitCode !== 0) throw new Error(stderr);
    await cache.git(["cat-file", "-e", `${commit}^{commit}`]);
  } catch (error) {
    throw new UserError(`The commits in ${checkout.path} are damaged, or larger than 1 GiB. ${messageOf(error)}`);
  }
}

/** An agent may amend or rebase what it pushed itself, and nothing else. */
async function refuseToDropCommits(
  { cache, checkout, branch }: PushRequest,
  tip: string,
  commit: string,
): Promise<void> {
  // The first branch of an empty repository becomes its default.
  const merged = branch === cache.defaultBranch ? undefined : cache.refs.get(`refs/heads/${cache.defaultBranch}`);
  const dropped = await commitsIn(cache, tip, [commit, merged ?? commit]);
  const own = new Set(checkout.pushed);
  if (dropped.every((other) => own.has(other))) return;
  throw new UserError(
    `${branch} has commits by someone else that yours do not include. ` +
      `Run \`git pull --no-rebase origin ${branch}\`, and push again.`,
  );
}

function revisions(commit: string, without: string[]): string {
  return `${[commit, ...[...new Set(without)].map((other) => `^${other}`)].join("\n")}\n`;
}
