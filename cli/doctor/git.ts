import { tmpdir } from "node:os";
import pLimit from "p-limit";
import type { CodeHost } from "../../connectors/connector.ts";
import type { Config } from "../../core/config/schema.ts";
import type { Variables } from "../../core/environment.ts";
import { messageOf } from "../../core/errors.ts";
import { sameRepo } from "../../core/repo-urls.ts";
import { cacheGit } from "../../daemon/repos/cache-git.ts";
import { attempt, type Finding, failed, ok, skipped } from "./finding.ts";

const TIMEOUT_MS = 30_000;

/** Lists each repository's branches with the login that a run's fetch would use. `onHost`: runs start on this machine. */
export async function checkGit(
  config: Config | undefined,
  { env, codeHost, onHost }: { env: Variables; codeHost?: CodeHost; onHost: boolean },
): Promise<Finding[]> {
  const git = (...args: Parameters<ReturnType<typeof cacheGit>>): Promise<string> =>
    cacheGit(tmpdir(), env, AbortSignal.timeout(TIMEOUT_MS))(...args);
  const version = await git(["--version"]);

  const connected = config?.connectors.github?.repos ?? [];
  const urls = [
    ...Object.values(config?.projects ?? {}).flatMap(({ repos }) => repos),
    ...(codeHost ? await Promise.all(connected.map((repo) => codeHost.repoUrl(`github:${repo}`))) : []),
  ].filter((url, index, all) => all.findIndex((other) => sameRepo(url, other)) === index);

  async function checkRepo(url: string): Promise<Finding[]> {
    const source = codeHost?.sourceOf(url);
    const lent = codeHost && source && /^https?:/i.test(url) ? await codeHost.credential(source, "fetch") : null;
    if (!lent && !onHost) return [skipped(`${url} needs each host's own git login. Try \`git ls-remote\` there.`)];
    const whose = lent ? "GitHub's login" : "this user's git login";
    const fix = lent ? "Give that login access to its contents" : "Correct the URL, or make `git ls-remote` work on it";
    return git(["ls-remote", "--", url, "HEAD"], { remote: { url, login: lent } }).then(
      () => [ok(`${url} can be read with ${whose}.`)],
      (error) => [failed(`${url} cannot be read with ${whose} (${messageOf(error).split("\n")[0]}). ${fix}.`)],
    );
  }

  const findings = await pLimit(8).map(urls, (url) => attempt(() => checkRepo(url), url));
  return [ok(`${version} is installed.`.replace("git version", "Git")), ...findings.flat()];
}
