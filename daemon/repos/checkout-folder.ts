import { basename, dirname } from "node:path";
import { repoIdentity } from "../../core/repo-urls.ts";
import { digest } from "../workdirs/records.ts";

/** Names that providers read in the working directory. A checkout there would get injected files. */
const TAKEN = /^(\.|skills$|.*\.md$)/i;

/** The name of a repository's checkout in the workdir: its own, with its owner's added where that is not enough. */
export function checkoutFolder(repos: readonly string[], url: string): string {
  const identityOf = (repo: string): string => (repoIdentity(repo) ?? repo).replace(/\.git$/, "");
  const safe = (name: string): string => name.replace(/[^\p{L}\p{N}_.-]+/gu, "_").slice(0, 80);
  const short = (repo: string): string => safe(basename(identityOf(repo)));
  const long = (repo: string): string => safe(`${basename(dirname(identityOf(repo)))}-${short(repo)}`);
  const others = repos.filter((repo) => repoIdentity(repo) !== repoIdentity(url));
  const isFree = (name: string): boolean =>
    !TAKEN.test(name) && others.every((other) => name !== short(other) && name !== long(other));
  return [short(url), long(url)].find(isFree) ?? `repo-${digest(repoIdentity(url) ?? url).slice(0, 8)}`;
}
