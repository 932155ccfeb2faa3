import { createPrivateKey } from "node:crypto";
import { createAppAuth } from "@octokit/auth-app";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { ConnectorContext } from "../connector.ts";
import type { Hosts } from "./hosts.ts";
import type { Repo } from "./ids.ts";
import type { Login } from "./login.ts";
import { createOctokit } from "./octokit.ts";

/** A token is replaced this long before it lapses. */
const EXPIRY_MARGIN_MS = 300_000;

const grantSchema = z.object({ token: z.string(), expires_at: z.string() });

export function createAppLogin(hosts: Hosts, { env, addSecret }: ConnectorContext): Login {
  const appId = env.GITHUB_APP_ID?.trim();
  if (!appId) throw new UserError("GITHUB_PRIVATE_KEY is set without GITHUB_APP_ID. Copy it from the App's settings.");
  const auth = { appId, privateKey: readKey(env.GITHUB_PRIVATE_KEY) };
  const app = createOctokit(hosts, { authStrategy: createAppAuth, auth });

  async function mint(repo: Repo, scope: object): Promise<{ token: string; quota: string; lifeMs: number }> {
    // Asked each time: reinstalling the App changes the number.
    const installation = z
      .object({ id: z.number() })
      .parse((await app.request(`GET /repos/${repo}/installation`)).data);
    const { data } = await app.request(`POST /app/installations/${installation.id}/access_tokens`, { data: scope });
    const { token, expires_at } = grantSchema.parse(data);
    addSecret(token);
    return { token, quota: String(installation.id), lifeMs: Date.parse(expires_at) - Date.now() };
  }

  const tokens = new LRUCache<Repo, { token: string; quota: string }>({
    max: 10_000,
    ttl: EXPIRY_MARGIN_MS,
    ignoreFetchAbort: true,
    async fetchMethod(repo, _stale, { options }) {
      const { lifeMs, ...grant } = await mint(repo, {});
      options.ttl = Math.max(1000, lifeMs - EXPIRY_MARGIN_MS);
      return grant;
    },
  });

  return {
    variables: "GITHUB_APP_ID and GITHUB_PRIVATE_KEY",
    grantAdvice: "install the App on it",
    async account() {
      const { data } = await app.request("GET /app");
      return `${z.object({ slug: z.string().toLowerCase() }).parse(data).slug}[bot]`;
    },
    token: (repo) => tokens.forceFetch(repo),
    discard(token) {
      for (const [repo, grant] of [...tokens.entries()]) if (grant.token === token) tokens.delete(repo);
      return true;
    },
    async gitToken(repo, access) {
      const permissions = { contents: access === "push" ? "write" : "read" };
      return (await mint(repo, { repositories: [repo.split("/")[1]], permissions })).token;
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
