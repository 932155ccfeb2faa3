import type { GitHubConfig } from "../../core/config/github.ts";
import type { Connector, ConnectorContext } from "../connector.ts";
import { embedFiles } from "./attachments.ts";
import { createCodeHost } from "./code-host.ts";
import { download } from "./download.ts";
import { format } from "./format.ts";
import { hostsOf } from "./hosts.ts";
import type { Repo } from "./ids.ts";
import { listen } from "./listen.ts";
import { once } from "./once.ts";
import { inspect } from "./permissions.ts";
import { acknowledge, editPost, findPost, sendPost } from "./posts.ts";
import { createPullReader } from "./pull-reader.ts";
import { readAccess, readComments, readThread } from "./reads.ts";
import { openSite } from "./site.ts";
import { createTracker } from "./tracker.ts";
import { createWebhook } from "./webhook.ts";

export function createGitHubConnector(config: GitHubConfig, context: ConnectorContext): Connector {
  const { repos } = config;
  const hosts = hostsOf(config.api_url);
  const secret = context.env.GITHUB_WEBHOOK_SECRET;
  const intervalMs = config.poll ?? (secret ? 60_000 : 10_000);
  const cloneUrls = new Map<Repo, string>();
  const site = once(async () => {
    const opened = await openSite(config, hosts, context);
    for (const repo of repos) cloneUrls.set(repo, (await opened.scope(repo)).cloneUrl);
    return opened;
  });
  const pulls = createPullReader(site, context.log);

  return {
    platform: "github",
    bareNames: false,
    attaches: false,
    embedFiles,
    connect: async () => void (await site()),
    inspect: async () => inspect(await site(), repos),
    listen: (signal, onReady) => listen({ repos, intervalMs, site, pulls }, context, signal, onReady),
    webhook: secret ? createWebhook({ secret, repos, site }, context) : undefined,

    access: async (person, source) => readAccess(await site(), person, source),
    readThread: async (thread) => readThread(await site(), thread),
    readComments: async (thread) => readComments(await site(), thread),
    download: async (url) => download(await site(), url),

    format,
    post: async (post) => sendPost(await site(), post),
    findPost: async (post) => findPost(await site(), post),
    status: { minEditIntervalMs: 30_000, edit: async (id, post) => editPost(await site(), id, post) },
    acknowledge: async (thread, commentId) => acknowledge(await site(), thread, commentId),

    tracker: createTracker(repos, site),
    codeHost: createCodeHost({ repos, hosts, cloneUrls }, site),
    pulls,
  };
}
