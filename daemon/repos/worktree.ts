import { basename, join } from "node:path";
import { UserError } from "../../core/errors.ts";
import type { Environment } from "../workdirs/environments.ts";
import { statInside } from "../workdirs/safe-files.ts";
import { checkoutFolder } from "./checkout-folder.ts";
import type { CheckoutGit } from "./checkout-git.ts";

/** `--force`, since the pair's branch may still be listed for a worktree in an environment that is gone. */
const ADD = `
path=$1 branch=$2 base=$3
cd "$0"
if git show-ref --quiet --verify "refs/heads/$branch"; then git worktree add --quiet --force "$path" "$branch"
else git worktree add --quiet --force --no-track -b "$branch" -- "$path" "$base"; fi`;

/** Gives an environment a worktree of a local directory, unless it has one. Gives its path. */
export async function addWorktree(
  environment: Environment,
  git: CheckoutGit,
  { directory, branch, base = "HEAD" }: { directory: string; branch: string; base?: string },
): Promise<string> {
  const path = join(environment.workdir, checkoutFolder([], directory));
  if (statInside(environment.workdir, `${basename(path)}/.git`)) return path;
  const { exitCode, stderr } = await git(directory, ADD, [path, branch, base]);
  if (exitCode === 0) return path;
  throw new UserError(`\`worktree: true\` needs ${directory} to be a git repository with a commit. ${stderr}`);
}
