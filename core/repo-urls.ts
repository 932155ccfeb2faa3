import { posix } from "node:path";
import { fileURLToPath } from "node:url";
import gitUp from "git-up";

const REMOTE_URL = /^(?:(?:git\+)?(?:https?|ssh)|git):\/\/[^\s-]\S*$/i;
const SCP_LIKE = /^((?:\w[\w.-]*@)?\w[\w.-]*):(?!:|\/\/)(\S+)$/;

/**
 * One name for every spelling of a repository: `github.com/acme/shop` for its HTTPS, SSH and `git@` URLs, and the
 * path for a local one. Nothing if the text is none of these.
 */
export function repoIdentity(url: string): string | undefined {
  const text = url.trim();
  try {
    if (/^file:\/\//i.test(text)) return localIdentity(fileURLToPath(text));
    if (text.startsWith("/")) return localIdentity(text);
    const full = text.replace(SCP_LIKE, "ssh://$1/$2");
    return REMOTE_URL.test(full) ? remoteIdentity(full.replace(/^git\+/i, "")) : undefined;
  } catch {
    return undefined;
  }
}

export function sameRepo(a: string, b: string): boolean {
  const identity = repoIdentity(a);
  return identity !== undefined && identity === repoIdentity(b);
}

/** Which of `repos` is meant by a URL, or by an ending that fits only one of them, such as `acme/shop`. */
export function findRepo(repos: readonly string[], spelling: string): string | undefined {
  if (repoIdentity(spelling)) return repos.find((repo) => sameRepo(repo, spelling));
  const ending = `/${tidy(spelling.trim())}`;
  const matches = repos.filter((repo) => `/${tidy(repoIdentity(repo) ?? "")}`.endsWith(ending));
  return matches.length === 1 ? matches[0] : undefined;
}

function localIdentity(path: string): string {
  return posix.resolve(path).replace(/(?<=.)\/\.git$/, "");
}

function remoteIdentity(url: string): string | undefined {
  const { protocol, resource, port, pathname } = gitUp(url);
  const host = resource.toLowerCase().replace(/^www\./, "");
  // A server's SSH port says nothing about which server it is; its web port does.
  const webPort = port && protocol.startsWith("http") ? `:${port}` : "";
  const path = tidy(decodeURIComponent(pathname));
  return path ? `${host}${webPort}/${path}` : undefined;
}

function tidy(path: string): string {
  return path
    .toLowerCase()
    .split("/")
    .filter(Boolean)
    .join("/")
    .replace(/\/?\.git$/, "");
}
