import { basename, dirname, join } from "node:path";
import { UserError } from "../../core/errors.ts";
import { isWithin } from "../sandbox/paths.ts";
import type { Environment } from "../workdirs/environments.ts";
import { listInside, readInside, removeInside, statInside } from "../workdirs/safe-files.ts";
import { checkoutFolder } from "./checkout-folder.ts";
import type { CheckoutGit } from "./checkout-git.ts";
import { setAsideEarlier } from "./set-aside.ts";

const ENTRIES = ".git/worktrees";
const NO_BASE = 3;

/**
 * Forced, since the pair's branch may still be listed for a worktree in an environment that is gone.
 * Locked, since to another pair's sandbox it looks deleted, and `git worktree prune` there would break it.
 */
const ADD = `
path=$1 branch=$2 base=$3
cd "$0"
add() { git worktree add --quiet --force --force --lock "$@"; }
if git show-ref --quiet --verify "refs/heads/$branch"; then add "$path" "$branch"; exit; fi
git rev-parse --verify HEAD >/dev/null
for name in "$base" "origin/$base"; do
  commit=$(git rev-parse --quiet --verify --end-of-options "$name^{commit}") || continue
  add -b "$branch" "$path" "$commit"; exit
done
exit ${NO_BASE}`;

/** Gives an environment a worktree of a local directory, unless it has one. */
export async function addWorktree(
  environment: Environment,
  git: CheckoutGit,
  { directory, branch, base = "HEAD" }: { directory: string; branch: string; base?: string },
): Promise<{ path: string; warning?: string }> {
  const path = join(environment.workdir, checkoutFolder([], directory));
  const warning = setAsideEarlier(environment, basename(path), (checkout) => checkout.directory === directory);
  if (statInside(environment.workdir, `${basename(path)}/.git`)) return { path };
  const { exitCode, stderr } = await git(directory, ADD, [path, branch, base]);
  if (exitCode === 0) return { path, warning };
  if (exitCode === NO_BASE) throw new UserError(`${directory} has no branch ${base}. Fix the project's \`base\`.`);
  throw new UserError(`\`worktree: true\` needs ${directory} to be a git repository with a commit. ${stderr}`);
}

/** Git's records of a directory's worktrees, but for those that lie in one of `folders`. */
export function entriesOutside(directory: string, folders: string[]): string[] {
  return entriesOf(directory)
    .filter(({ worktree }) => !folders.some((folder) => isWithin(worktree, folder)))
    .map(({ entry }) => join(directory, entry));
}

/** Lets `git worktree prune` drop the records of an environment's worktrees, once it is gone. */
export function unlockWorktrees({ record, workdir }: Environment): void {
  for (const { directory } of record.checkouts) {
    if (!directory) continue;
    for (const { entry, worktree } of entriesOf(directory)) {
      if (isWithin(worktree, workdir)) removeInside(directory, `${entry}/locked`);
    }
  }
}

function entriesOf(directory: string): { entry: string; worktree: string }[] {
  return listInside(directory, ENTRIES).map((name) => {
    const entry = `${ENTRIES}/${name}`;
    return { entry, worktree: dirname(readInside(directory, `${entry}/gitdir`)?.toString().trim() ?? "") };
  });
}
