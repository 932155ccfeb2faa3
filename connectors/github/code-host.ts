import { idOf, platformOf } from "../../core/refs.ts";
import { sameRepo } from "../../core/repo-urls.ts";
import type { CodeHost } from "../connector.ts";
import { PlatformError } from "../platform-error.ts";
import { parseAnswer } from "./api.ts";
import { toPlatformError } from "./errors.ts";
import { description, inertTitle } from "./format.ts";
import type { Hosts } from "./hosts.ts";
import { type Repo, sourceOf } from "./ids.ts";
import { issueSchema } from "./payloads.ts";
import { completeSnapshot } from "./reads.ts";
import type { Site } from "./site.ts";

export function createCodeHost(
  { repos, hosts, cloneUrls }: { repos: Repo[]; hosts: Hosts; cloneUrls: Map<Repo, string> },
  site: () => Promise<Site>,
): CodeHost {
  return {
    sourceOf(url) {
      // An Enterprise Server may serve git under another name than its API.
      const spellings = (repo: Repo): string[] => [`${hosts.web}/${repo}`, cloneUrls.get(repo) ?? []].flat();
      const repo = repos.find((repo) => spellings(repo).some((spelling) => sameRepo(spelling, url)));
      return repo && sourceOf(repo);
    },

    async repoUrl(source) {
      await site();
      return cloneUrls.get(idOf(source)) ?? `${hosts.web}/${idOf(source)}.git`;
    },

    async credential(source, access) {
      const repo = idOf(source);
      if (!repos.includes(repo)) throw new PlatformError("refused", `${repo} is not among connectors.github.repos.`);
      const { login } = await site();
      const password = await login.gitToken(repo, access).catch((error) => Promise.reject(toPlatformError(error)));
      return { username: "x-access-token", password };
    },

    async openPullRequest(source, { branch, base, draft, closes, ...pull }) {
      const github = await site();
      const repo = idOf(source);
      const title = inertTitle(pull.title);
      const body = description(pull.body, closes && platformOf(closes) === "github" ? `Closes ${idOf(closes)}` : "");
      const query = { state: "open", head: `${repo.split("/")[0]}:${branch}` };
      const listed = await github.api.list(repo, "pulls", issueSchema, { query });
      // GitHub ignores a `head` filter that it cannot resolve.
      const open = listed.find(({ head }) => head?.ref === branch && head.repo?.full_name === repo);
      const answer = open
        ? await github.api.write(repo, "PATCH", `pulls/${open.number}`, { title, body })
        : await github.api.write(repo, "POST", "pulls", { title, body, head: branch, base, draft });
      return { snapshot: await completeSnapshot(github, repo, parseAnswer(issueSchema, answer)), created: !open };
    },
  };
}
