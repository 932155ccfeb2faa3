import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { GitHubConfig } from "../../core/config/github.ts";
import { UserError } from "../../core/errors.ts";
import type { PullRequestHead } from "../../core/protocol/claim.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { ConnectorContext } from "../connector.ts";
import { type Api, createApi } from "./api.ts";
import { isKind, toPlatformError, unlessMissing } from "./errors.ts";
import type { Hosts } from "./hosts.ts";
import type { Repo } from "./ids.ts";
import { createLogin, type Login } from "./login.ts";
import { type Repository, repositorySchema } from "./payloads.ts";

/** A GitHub that has accepted the login. */
export interface Site {
  hosts: Hosts;
  login: Login;
  api: Api;
  /** The bot's own login name, in lower case. */
  account: string;
  /** A repository, to read payloads against. It is looked up again after a minute, since it may turn public. */
  scope(repo: Repo): Promise<Scope>;
  /** The same without a call, from a webhook's own account of the repository. */
  scopeOf(repository: Repository): Scope;
}

/** What is needed, beside a payload, to turn it into neutral terms. */
export interface Scope {
  hosts: Hosts;
  account: string;
  repo: Repo;
  public: boolean;
  cloneUrl: string;
  /** The heads of pull requests seen lately. A comment's payload names its pull request but not the head. */
  heads: LRUCache<ThreadRef, PullRequestHead>;
  /** Issues that webhooks have shown without comments, and have brought none for since. */
  uncommented: LRUCache<ThreadRef, true>;
}

export async function openSite(config: GitHubConfig, hosts: Hosts, context: ConnectorContext): Promise<Site> {
  const login = createLogin(hosts, context);
  const account = await readAccount(login, hosts);
  const api = createApi(config, hosts, login);
  const heads = new LRUCache<ThreadRef, PullRequestHead>({ max: 5000 });
  const uncommented = new LRUCache<ThreadRef, true>({ max: 5000 });
  const repositories = new LRUCache<Repo, Repository>({
    max: config.repos.length + 1,
    ttl: 60_000,
    ignoreFetchAbort: true,
    fetchMethod: (repo) => api.get(repo, "", repositorySchema),
  });

  function scopeOf({ full_name: repo, private: hidden, clone_url }: Repository): Scope {
    const cloneUrl = clone_url ?? `${hosts.web}/${repo}.git`;
    return { hosts, account, heads, uncommented, repo, public: !hidden, cloneUrl };
  }

  await pLimit(8).map(config.repos, async (repo) => {
    const found = await unlessMissing(repositories.forceFetch(repo)).catch((error) => {
      throw isKind(error, "auth") ? new UserError(error.message) : error;
    });
    if (!found)
      throw new UserError(`GitHub shows no ${repo}. Correct connectors.github.repos, or ${login.grantAdvice}.`);
    if (found.full_name !== repo)
      throw new UserError(`${repo} has moved to ${found.full_name}. Use the new name in connectors.github.repos.`);
  });
  // A repository that is renamed while the bot runs keeps its configured name.
  const scope = async (repo: Repo): Promise<Scope> =>
    scopeOf({ ...(await repositories.forceFetch(repo)), full_name: repo });
  return { hosts, login, api, account, scope, scopeOf };
}

async function readAccount(login: Login, hosts: Hosts): Promise<string> {
  try {
    return await login.account();
  } catch (thrown) {
    const error = toPlatformError(thrown);
    if (error.kind === "auth") throw new UserError(`${error.message}. Check ${login.variables}.`);
    if (error.kind !== "not_found" && error.kind !== "refused") throw error;
    const advice = hosts.cloud ? "" : ", and that connectors.github.api_url looks like https://HOST/api/v3";
    throw new UserError(`${error.message}. Check ${login.variables}${advice}.`);
  }
}
