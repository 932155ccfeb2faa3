import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { ApiRoutes, PullRequestView, RunRoutes } from "../../core/protocol/api.ts";
import { sameRepo } from "../../core/repo-urls.ts";
import { commitsIn, type PushRequest, pushCheckout } from "./push.ts";

const TEMPLATES = [".github/", "", "docs/"].map((folder) => `${folder}pull_request_template.md`);

const refusalSchema = z.object({ error: z.string() });

/** Pushes, then has the bot open or update the pull request. What is not given again stays as it was. */
export async function openPull(
  request: PushRequest,
  given: Omit<RunRoutes["POST /run/pr/open"]["takes"], "cwd">,
): Promise<PullRequestView> {
  const { claim, environment, checkout, cache, call } = request;
  const { repo, branch, commit } = await pushCheckout(request);
  const pull = claim.thread.pull && sameRepo(claim.thread.pull.repo, repo) ? claim.thread.pull : undefined;
  const wanted = pull?.base ?? claim.project?.base;
  const base = wanted && cache.refs.has(`refs/heads/${wanted}`) ? wanted : cache.defaultBranch;
  const baseCommit = cache.refs.get(`refs/heads/${base}`);
  if (!baseCommit || base === branch) {
    throw new UserError(`${branch} is pushed, but ${repo} has no other branch for a pull request to go to.`);
  }
  const first = (await commitsIn(cache, commit, [baseCommit])).at(-1);
  if (!first) throw new UserError(`${branch} has no commits that ${base} lacks. Commit your changes first.`);

  const earlier = pull ? claim.thread : checkout.pull;
  const title = given.title?.trim() || earlier?.title || (await cache.git(["log", "-1", "--format=%s", first]));
  const body =
    given.body === undefined && earlier
      ? earlier.body
      : withTemplate(given.body ?? "", await cache.readFile(TEMPLATES));
  const draft = given.draft ?? claim.project?.draft ?? false;
  const takes: ApiRoutes["POST /api/pulls"]["takes"] = { repo, branch, base, title, body, draft };
  const answer = await call("run.api", { run: claim.run, method: "POST", path: "/api/pulls", body: takes });
  if (answer.status >= 300) {
    const reason = refusalSchema.safeParse(answer.body).data?.error ?? `The bot answered ${answer.status}.`;
    throw new UserError(`${branch} is pushed, but its pull request could not be opened. ${reason}`);
  }
  checkout.pull = { title, body };
  environment.save();
  return answer.body as PullRequestView;
}

/** A body that has one of the template's headings was written from it. Any other gets the template below it. */
function withTemplate(body: string, template = ""): string {
  const headings = template.match(/^#+ .*\S/gm) ?? [template.trim().split("\n", 1)[0] ?? ""];
  const follows = headings.some((heading) => body.toLowerCase().includes(heading.toLowerCase()));
  return follows ? body : `${body}\n\n${template}`.trim();
}
