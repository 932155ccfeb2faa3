import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { ConnectorContext } from "../connector.ts";
import { createAppLogin } from "./app-login.ts";
import type { Hosts } from "./hosts.ts";
import type { Repo } from "./ids.ts";
import { createOctokit } from "./octokit.ts";

/** A personal token or an App. */
export interface Login {
  /** The variables to look at when GitHub turns it down. */
  variables: string;
  /** What to do about a repository that it cannot see. */
  grantAdvice: string;
  /** The account that it posts as, in lower case. An App's ends in `[bot]`. */
  account(): Promise<string>;
  /** An App's permissions on a repository. */
  installation?(repo: Repo): Promise<Record<string, string>>;
  token(repo: Repo): Promise<Grant>;
  /** Forgets a token that GitHub turned down. Says whether another can be had. */
  discard(token: string): boolean;
  gitToken(repo: Repo, access: "fetch" | "push"): Promise<string>;
}

export interface Grant {
  token: string;
  /** Tokens with the same `quota` share their rate limits. */
  quota: string;
}

export function createLogin(hosts: Hosts, context: ConnectorContext): Login {
  // The App goes first, as many shells have a GITHUB_TOKEN that is meant for something else.
  if (context.env.GITHUB_APP_ID || context.env.GITHUB_PRIVATE_KEY) return createAppLogin(hosts, context);
  const token = context.env.GITHUB_TOKEN?.trim();
  if (!token)
    throw new UserError("GitHub needs a login. Set GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_PRIVATE_KEY, in .env.");
  if (!/^[!-~]+$/.test(token))
    throw new UserError("GITHUB_TOKEN holds spaces or other characters that no token has. Copy it again.");
  return {
    variables: "GITHUB_TOKEN",
    grantAdvice: "give GITHUB_TOKEN access to it",
    async account() {
      const { data } = await createOctokit(hosts, { auth: token }).request("GET /user");
      return z.object({ login: z.string().toLowerCase() }).parse(data).login;
    },
    token: async () => ({ token, quota: "token" }),
    discard: () => false,
    gitToken: async () => token,
  };
}
