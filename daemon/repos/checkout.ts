import { basename, join } from "node:path";
import { UserError } from "../../core/errors.ts";
import type { PullRequestHead } from "../../core/protocol/claim.ts";
import { sameRepo } from "../../core/repo-urls.ts";
import type { Checkout, Environment } from "../workdirs/environments.ts";
import { statInside, writeInside } from "../workdirs/safe-files.ts";
import type { CheckoutGit } from "./checkout-git.ts";
import type { RepoCache } from "./repo-cache.ts";

/**
 * Made under another name, so that a crash leaves no half of a checkout.
 * Git LFS, where it is installed, would fail the checkout for want of objects that no cache has.
 */
const CLONE = `
cache=$1 commit=$2 branch=$3 draft="\${0%/*}/.crewline-partial-\${0##*/}"
rm -rf "$draft"
export GIT_DEFAULT_REF_FORMAT=files
git clone --quiet --shared --no-checkout -c 'remote.origin.pushurl=/to publish, run: crewline repo push' \\
  -c 'lfs.fetchexclude=*' -- "$cache" "$draft"
cd "$draft"
if [ -z "$commit" ]; then git symbolic-ref HEAD "refs/heads/\${branch:-main}"
elif [ -z "$branch" ]; then git checkout --quiet --detach "$commit"
else git checkout --quiet -B "$branch" "$commit"; fi
cd ..
rmdir "$0" 2>/dev/null || :
mv "$draft" "$0"`;

const HAS_OWN_COMMITS = 3;

/** Moves the branch unless that would leave a commit behind. Git itself refuses to overwrite changed files. */
const MOVE = `
commit=$1 branch=$2 start=$3
cd "$0"
git fetch --quiet --prune --no-auto-gc --no-recurse-submodules origin
[ -n "$commit" ] || { git rev-parse --quiet --verify HEAD || git symbolic-ref HEAD "refs/heads/$branch"; exit; }
for name in HEAD "refs/heads/$branch"; do
  tip=$(git rev-parse --quiet --verify "$name") || continue
  [ "$tip" = "$start" ] || git merge-base --is-ancestor "$tip" "$commit" || exit ${HAS_OWN_COMMITS}
done
git checkout --quiet --no-overwrite-ignore -B "$branch" "$commit"`;

export interface CheckoutRequest {
  environment: Environment;
  git: CheckoutGit;
  cache: RepoCache;
  folder: string;
  /** Unset for a spare environment. */
  branch?: string;
  base?: string;
  pull?: PullRequestHead;
  ref?: string;
}

export function findCheckout({ record, workdir }: Environment, url: string): Checkout | undefined {
  const checkout = record.checkouts.find(({ repo, directory }) => !directory && sameRepo(repo, url));
  return checkout && statInside(workdir, `${basename(checkout.path)}/.git`) ? checkout : undefined;
}

/** Makes or updates a checkout from the cache as it is now. `behind` says why it was not brought up to date. */
export async function checkOut(request: CheckoutRequest): Promise<{ checkout: Checkout; behind?: string }> {
  const { environment, git, cache, folder, branch } = request;
  const { record } = environment;
  const existing = findCheckout(environment, cache.url);
  const sameBranch = existing?.branch === branch;
  const commit = await commitFor(request, sameBranch ? existing?.ref : undefined);
  const earlier = record.checkouts.find(({ repo, directory }) => !directory && sameRepo(repo, cache.url));
  const path = existing?.path ?? join(environment.workdir, folder);
  const checkout: Checkout = existing ?? { repo: cache.url, path, pushed: earlier?.pushed ?? [], pull: earlier?.pull };

  if (!existing && statInside(environment.workdir, folder)) {
    if (!statInside(environment.workdir, `${folder}/.git`)) {
      throw new UserError(`${path} is in the way of the checkout of ${cache.url}. Move it, and try again.`);
    }
  } else if (!existing) {
    const { exitCode, stderr } = await git(path, CLONE, [cache.folder, commit, branch ?? ""]);
    if (exitCode !== 0) throw new UserError(`Could not check out ${cache.url}: ${stderr}`);
    checkout.start = commit;
    if (path in record.setups) record.setups[path] = "";
  }

  let behind: string | undefined;
  if (branch && existing && !existing.branch && commit && commit === existing.start) {
    nameSpareBranch(environment, existing, branch, commit);
  } else if (branch && (existing || checkout.start === undefined)) {
    const { exitCode, stderr } = await git(path, MOVE, [commit, branch, checkout.start ?? ""]);
    if (exitCode === HAS_OWN_COMMITS) behind = "it has commits of its own";
    else if (exitCode !== 0) behind = stderr;
    else if (!checkout.pushed.includes(commit)) checkout.start = commit;
  }
  if (behind && request.ref) {
    throw new UserError(
      `${path} was left as it is, since moving it to ${request.ref} would lose work: ${behind}\n` +
        `That is commit ${commit}: merge it, or look at it with \`git worktree add ../other ${commit}\`.`,
    );
  }
  Object.assign(checkout, { repo: cache.url, branch, ref: request.ref ?? (sameBranch ? checkout.ref : undefined) });
  record.checkouts = [...record.checkouts.filter((other) => other !== earlier), checkout];
  environment.save();
  return { checkout, behind: behind && `${path} was not moved to ${commit}, the latest commit: ${behind}` };
}

/** No agent has touched a spare's checkout, so two small files do what would take a sandbox and several runs of git. */
function nameSpareBranch({ workdir }: Environment, { path }: Checkout, branch: string, commit: string): void {
  writeInside(workdir, `${basename(path)}/.git/refs/heads/${branch}`, `${commit}\n`);
  writeInside(workdir, `${basename(path)}/.git/HEAD`, `ref: refs/heads/${branch}\n`);
}

/** Empty in an empty repository. */
async function commitFor({ cache, ref, pull, branch, base }: CheckoutRequest, earlierRef?: string): Promise<string> {
  if (ref !== undefined) return (await resolveRef(cache, ref)) ?? unknownRef(cache, ref);
  const followed = earlierRef && (await resolveRef(cache, earlierRef));
  // A fork's branch may share its name with one of the repository's own.
  const published = pull?.fork ? undefined : cache.refs.get(`refs/heads/${branch}`);
  const commit = (pull ? followed || published || cache.refs.get(pull.fetchRef) : published || followed) || undefined;
  if (commit) return commit;
  const start = pull?.fetchRef ?? base ?? cache.defaultBranch;
  const found = await resolveRef(cache, start);
  if (found || cache.refs.size === 0) return found ?? "";
  if (pull) return unknownRef(cache, start);
  throw new UserError(
    `${cache.url} has no branch ${JSON.stringify(start)}. Set the project's \`base\` to one that it has.`,
  );
}

/** Names are looked up here and never given to git, so none can pass for an option or a revision expression. */
async function resolveRef(cache: RepoCache, typed: string): Promise<string | undefined> {
  const name = typed.trim().normalize();
  const refs = new Map([...cache.refs].map(([ref, commit]) => [ref.normalize(), commit]));
  const branches = [name, name.replace(/^origin\//, ""), ...(name === "HEAD" ? [cache.defaultBranch] : [])];
  const candidates = [...branches.map((branch) => `refs/heads/${branch}`), `refs/tags/${name}`, name];
  const found = candidates.map((ref) => refs.get(ref)).find(Boolean);
  if (found || !/^[\da-f]{7,64}$/i.test(name)) return found;
  return cache.git(["rev-parse", "--verify", "--quiet", `${name}^{commit}`]).catch(() => undefined);
}

function unknownRef({ url }: RepoCache, ref: string): never {
  throw new UserError(
    `${url} has no branch, tag or commit ${JSON.stringify(ref)}. ` +
      "If it is a teammate's branch, they must run `crewline repo push` first.",
  );
}
