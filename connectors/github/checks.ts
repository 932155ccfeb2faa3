import { z } from "zod";
import type { Logger } from "../../core/log.ts";
import type { PlatformCheck } from "../pulls.ts";
import type { Api } from "./api.ts";
import { isKind } from "./errors.ts";
import type { Repo } from "./ids.ts";
import { id, text } from "./payloads.ts";

const PAGE_SIZE = 100;
const MAX_PAGES = 10;

const STATES = new Map<string, PlatformCheck["state"]>([
  ["", "pending"],
  ["pending", "pending"],
  ["success", "passed"],
  ...["failure", "error", "timed_out", "startup_failure"].map((word) => [word, "failed"] as const),
]);

const checkRunSchema = z
  .object({
    id,
    name: text,
    conclusion: text,
    html_url: text,
    app: z.object({ slug: text }).nullish(),
    output: z.object({ title: text, summary: text, text }).nullish(),
  })
  .transform(
    ({ id, name, conclusion, html_url, app, output }): PlatformCheck => ({
      name,
      state: STATES.get(conclusion) ?? "skipped",
      url: html_url || undefined,
      summary: [output?.title, output?.summary, output?.text].filter(Boolean).join("\n"),
      // The check run of an Actions job has that job's id.
      logId: app?.slug === "github-actions" ? id : undefined,
    }),
  );

const statusSchema = z.object({ context: text, state: text, description: text, target_url: text }).transform(
  ({ context, state, description, target_url }): PlatformCheck => ({
    name: context,
    state: STATES.get(state) ?? "skipped",
    url: target_url || undefined,
    summary: description,
  }),
);

const LISTS = {
  "check-runs": z.object({ check_runs: z.array(checkRunSchema) }).transform((page) => page.check_runs),
  status: z.object({ statuses: z.array(statusSchema) }).transform((page) => page.statuses),
};

/** Gives the latest check runs and commit statuses of a commit or branch. */
export type CheckReader = (api: Api, repo: Repo, commit: string) => Promise<PlatformCheck[]>;

export function createCheckReader(log: Logger): CheckReader {
  const warned = new Set<string>();

  async function readList(api: Api, repo: Repo, commit: string, list: keyof typeof LISTS): Promise<PlatformCheck[]> {
    const path = `commits/${commit.split("/").map(encodeURIComponent).join("/")}/${list}`;
    const checks: PlatformCheck[] = [];
    try {
      for (let page = 1; page <= MAX_PAGES && checks.length === (page - 1) * PAGE_SIZE; page++)
        checks.push(...(await api.poll(repo, path, LISTS[list], { query: { per_page: PAGE_SIZE, page } })));
    } catch (error) {
      // A login may be allowed one kind of check and not the other.
      if (!isKind(error, "auth", "not_found")) throw error;
      if (!warned.has(`${repo} ${list}`)) log.warn(`cannot read the ${list} of commits in ${repo}. ${error.message}`);
      warned.add(`${repo} ${list}`);
    }
    return checks;
  }

  return async (api, repo, commit) =>
    (await Promise.all([readList(api, repo, commit, "check-runs"), readList(api, repo, commit, "status")])).flat();
}
