import { z } from "zod";
import type { LoginReport } from "../connector.ts";
import { isKind } from "./errors.ts";
import type { Repo } from "./ids.ts";
import type { Site } from "./site.ts";

/** What Crewline needs on each repository, each with a path that cannot be read without it. */
export const PERMISSIONS: Record<string, { level: "read" | "write"; path: string }> = {
  metadata: { level: "read", path: "" },
  issues: { level: "write", path: "issues" },
  pull_requests: { level: "write", path: "pulls" },
  contents: { level: "write", path: "commits" },
  checks: { level: "read", path: "commits/HEAD/check-runs" },
  statuses: { level: "read", path: "commits/HEAD/status" },
  actions: { level: "read", path: "actions/runs" },
};

const roleSchema = z.object({ permissions: z.object({ push: z.boolean() }).optional() });

export async function inspect(site: Site, repos: Repo[]): Promise<LoginReport> {
  const gaps: string[] = [];
  for (const repo of repos) {
    const installation = await site.login.installation?.(repo);
    gaps.push(...(installation ? appGaps(repo, installation) : await tokenGaps(site, repo)));
  }
  return { account: site.account, gaps };
}

function appGaps(repo: Repo, granted: Record<string, string>): string[] {
  const missing = Object.entries(PERMISSIONS)
    .filter(([name, { level }]) => ![level, "write"].includes(granted[name] ?? ""))
    .map(([name]) => name);
  return gap(`On ${repo} the App`, missing, "Add that in the App's settings, then accept it on the installation.");
}

/** GitHub does not list a fine-grained token's permissions, so each is tried with a read. */
async function tokenGaps({ api, account }: Site, repo: Repo): Promise<string[]> {
  const missing: string[] = [];
  for (const [name, { path }] of Object.entries(PERMISSIONS)) {
    await api.get(repo, path, z.unknown(), { query: { per_page: 1 } }).catch((error: unknown) => {
      // An empty repository has no commit to ask about.
      if (isKind(error, "not_found", "refused")) return;
      if (!isKind(error, "auth")) throw error;
      missing.push(name);
    });
  }
  const { permissions } = await api.get(repo, "", roleSchema);
  return [
    ...(permissions?.push === false ? [`${account} cannot push to ${repo}. Give that account write access.`] : []),
    ...gap(`On ${repo} GITHUB_TOKEN`, missing, "Add that in the token's settings; a classic one needs `repo`."),
  ];
}

function gap(who: string, missing: string[], fix: string): string[] {
  const wanted = missing.map((name) => `${name}: ${PERMISSIONS[name]?.level}`);
  return missing.length > 0 ? [`${who} lacks ${wanted.join(", ")}. ${fix}`] : [];
}
