import { Hono } from "hono";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { PullRequestView } from "../../core/protocol/api.ts";
import { inTransaction, type Tx } from "../bot.ts";
import { makeMove, oweMove } from "../issues/moves.ts";
import { writeToTracker } from "../issues/tracker.ts";
import { MAX_COMMENT_BYTES } from "../mirror/comments.ts";
import { mirrorSnapshot } from "../mirror/snapshots.ts";
import { lockThread, lockThreadIfAny, type Thread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { codeHostOf } from "../projects.ts";
import { assertMayPush } from "../runs/credentials.ts";
import { type ApiEnv, bodyOf, runOnly, stillActing } from "./caller.ts";

const pullSchema = z.strictObject({
  repo: z.string(),
  branch: z.string(),
  base: z.string(),
  title: z.string().trim().min(1).max(255),
  body: z.string().max(MAX_COMMENT_BYTES),
  draft: z.boolean(),
});

export const pullRoutes: Hono<ApiEnv> = new Hono<ApiEnv>().post("/pulls", async (context) => {
  const { bot } = context.var;
  const run = runOnly(context);
  const { repo, ...pull } = await bodyOf(context, pullSchema);
  await assertMayPush(bot, run, repo);
  const served = codeHostOf(bot, repo);
  if (!served) {
    throw new UserError(
      `The branch is pushed, but no connector serves ${repo}. List it under connectors.github.repos to open pull requests.`,
    );
  }
  const { home, originator } = await inTransaction(bot, async (tx) => {
    await assertPushedHere(tx, run.queue_key, pull.branch);
    return { home: await lockThread(tx, run.thread), originator: (await stillActing(tx, run)).request.originator };
  });
  const link = home.url ? `[${home.ref}](${home.url})` : code(home.ref);
  const credit = `Opened by ${code(run.agent)} for ${code(originator.name)}${home.kind === "pull_request" ? "" : `, from ${link}`}.`;

  const view = await writeToTracker(bot, async (): Promise<PullRequestView> => {
    const { snapshot, created } = await served.codeHost.openPullRequest(served.source, {
      ...pull,
      title: bot.redactor.redact(pull.title),
      body: `${bot.redactor.redact(pull.body)}\n\n${credit}`.trim(),
      closes: home.kind === "issue" && home.source === served.source ? home.ref : undefined,
    });
    await inTransaction(bot, async (tx) => {
      const stored = await lockThreadIfAny(tx, snapshot.ref);
      if (stored?.involved && !created) return;
      const request = (await stillActing(tx, run)).request.id;
      // A session that has read a private thread must not answer in a public one.
      const linked: Partial<Thread> = snapshot.public && !home.public ? {} : { queue_key: home.queue_key };
      const known = {
        ...linked,
        involved: true,
        project: home.project,
        assignee: run.agent,
        request,
      };
      await mirrorSnapshot(tx, stored, { snapshot, authorTrusted: true }, known);
      await tx.sql`insert into pulls (thread, home, request) values (${snapshot.ref}, ${home.ref}, ${request}) on conflict do nothing`;
      await oweMove(tx, home.ref, { state: "in_review", agent: run.agent, request });
    });
    return { ref: snapshot.ref, url: snapshot.url ?? "", created };
  });
  // So that the run does not end before its issue is in review. If this fails, the move's timer makes it.
  await makeMove(bot, home.ref).catch(() => {});
  return context.json(view);
});

/** Otherwise an agent could retitle, or take over, the pull request of any branch. */
async function assertPushedHere(tx: Tx, queueKey: string, branch: string): Promise<void> {
  const pushed = await tx.sql`
    select from branches join threads on threads.ref = branches.thread where queue_key = ${queueKey} and branch = ${branch}`;
  if (pushed.length === 0)
    throw new UserError(`No run here has pushed ${branch}. Use "crewline pr open" in the checkout.`, { status: 403 });
}
