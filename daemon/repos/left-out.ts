import { UserError } from "../../core/errors.ts";
import type { Checkout } from "../workdirs/environments.ts";
import type { CheckoutGit } from "./checkout-git.ts";
import type { RepoCache } from "./repo-cache.ts";

// Submodules and Git LFS objects are kept outside a repository, so they are not in its cache.

const SUBMODULES =
  "Its submodules are empty, and you have no login for them. `git submodule update --init` fetches those that " +
  "are public and named by an https URL; `crewline repo checkout URL` gives one that the project lists.";
const LFS = "Its Git LFS files hold only pointers, and you cannot push changes to them.";

/** Git LFS makes its folder when it first takes in a file. */
const NEW_LFS_FILES = `
cd "$0"
[ -d "$(git rev-parse --git-common-dir)/lfs/objects" ] || exit 0
git log --ignore-missing --stdin --format= --name-only --no-textconv --find-renames --diff-filter=AM -G'^oid sha256:'`;

/** What an agent would expect in a checkout of this repository and not find, if anything. */
export async function describeLeftOut(cache: RepoCache): Promise<string | undefined> {
  const [modules, attributes] = await Promise.all([
    cache.readFile([".gitmodules"]),
    cache.readFile([".gitattributes"]),
  ]);
  const notes = [modules?.includes("[submodule") && SUBMODULES, attributes?.includes("filter=lfs") && LFS];
  return notes.some(Boolean)
    ? [`Parts of ${cache.url} are not checked out.`, ...notes].filter(Boolean).join(" ")
    : undefined;
}

/** Their pointers alone would be pushed, and the content would be lost with the workdir. */
export async function refuseNewLfsFiles(git: CheckoutGit, { path }: Checkout, revisions: string): Promise<void> {
  const { stdout } = await git(path, NEW_LFS_FILES, [], { input: revisions });
  const files = [...new Set(stdout.split("\n").filter(Boolean))];
  if (files.length === 0) return;
  throw new UserError(
    `Nothing was pushed: your commits change files in Git LFS, whose content Crewline cannot push: ` +
      `${files.slice(0, 10).join(", ")}. Take them out of the commits, and say so in your reply.`,
  );
}
