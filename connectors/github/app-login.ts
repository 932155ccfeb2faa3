import { createPrivateKey } from "node:crypto";
import { createAppAuth } from "@octokit/auth-app";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { ConnectorContext } from "../connector.ts";
import { isKind, toPlatformError } from "./errors.ts";
import type { Hosts } from "./hosts.ts";
import type { Repo } from "./ids.ts";
import type { Grant, Login } from "./login.ts";
import { createOctokit } from "./octokit.ts";
import { createdSchema } from "./payloads.ts";

/** A token is replaced this long before it lapses. */
const EXPIRY_MARGIN_MS = 300_000;

const grantSchema = z.object({ token: z.string(), expires_at: z.string() });
const installationSchema = z.object({ permissions: z.record(z.string(), z.string()) });

export function createAppLogin(hosts: Hosts, { env, addSecret }: ConnectorContext): Login {
  const appId = env.GITHUB_APP_ID?.trim();
  if (!appId) throw new UserError("GITHUB_PRIVATE_KEY is set without GITHUB_APP_ID. Copy it from the App's settings.");
  const auth = { appId, privateKey: readKey(env.GITHUB_PRIVATE_KEY) };
  const app = createOctokit(hosts, { authStrategy: createAppAuth, auth });

  const grants = new LRUCache<string, Grant, { repo: Repo; scope: object }>({
    max: 10_000,
    ttl: EXPIRY_MARGIN_MS,
    ignoreFetchAbort: true,
    async fetchMethod(_key, _stale, { context: { repo, scope }, options }) {
      // Asked each time: reinstalling the App changes the number.
      const { id } = createdSchema.parse((await app.request(`GET /repos/${repo}/installation`)).data);
      const { data } = await app.request(`POST /app/installations/${id}/access_tokens`, { data: scope });
      const { token, expires_at } = grantSchema.parse(data);
      addSecret(token);
      options.ttl = Math.max(1000, Date.parse(expires_at) - Date.now() - EXPIRY_MARGIN_MS);
      return { token, quota: id };
    },
  });

  function discard(token: string): boolean {
    for (const [key, grant] of [...grants.entries()]) if (grant.token === token) grants.delete(key);
    return true;
  }

  /** A rate limit or an outage of the API says nothing about git. */
  function stillWorks(token: string, repo: Repo): Promise<boolean> {
    return createOctokit(hosts, { auth: token })
      .request(`GET /repos/${repo}`)
      .then(
        () => true,
        (error) => !isKind(toPlatformError(error), "auth", "not_found"),
      );
  }

  return {
    variables: "GITHUB_APP_ID and GITHUB_PRIVATE_KEY",
    grantAdvice: "install the App on it",
    async account() {
      const { data } = await app.request("GET /app");
      return `${z.object({ slug: z.string().toLowerCase() }).parse(data).slug}[bot]`;
    },
    installation: async (repo) =>
      installationSchema.parse((await app.request(`GET /repos/${repo}/installation`)).data).permissions,
    token: (repo) => grants.forceFetch(repo, { context: { repo, scope: {} } }),
    discard,
    async gitToken(repo, access) {
      // Git cannot ask for another, so a kept token is tried first. Keeping it keeps the list of secrets short.
      const key = `${repo} ${access}`;
      const kept = grants.get(key);
      if (kept && !(await stillWorks(kept.token, repo))) discard(kept.token);
      const permissions = { contents: access === "push" ? "write" : "read" };
      const scope = { repositories: [repo.split("/")[1]], permissions };
      return (await grants.forceFetch(key, { context: { repo, scope } })).token;
    },
  };
}

function readKey(pem = ""): string {
  try {
    const key = createPrivateKey(pem.replaceAll("\\n", "\n").trim());
    return key.export({ type: "pkcs8", format: "pem" }).toString();
  } catch {
    throw new UserError(
      "GITHUB_PRIVATE_KEY must hold the whole text of the App's .pem file. In .env, put it in double quotes.",
    );
  }
}
