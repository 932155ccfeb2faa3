import { UserError } from "../../core/errors.ts";
import { findRepo } from "../../core/repo-urls.ts";
import type { Run } from "../../queue/rows.ts";
import type { Bot } from "../bot.ts";
import { findThread } from "../mirror/threads.ts";
import { own } from "../names.ts";
import { codeHostOf, workingProject } from "../projects.ts";
import { activeRun } from "./find.ts";

/** A git login for one operation, or `null` where no connector serves the repository and the host's own must do. */
export async function lendCredential(
  bot: Bot,
  host: string,
  repo: string,
  access: "fetch" | "push",
  runId?: string,
): Promise<{ username: string; password: string } | null> {
  if (access === "push") {
    if (!runId) throw new UserError("Only a run can push.");
    await assertMayPush(bot, await activeRun(bot.db.sql, runId, host), repo);
  }
  const served = codeHostOf(bot, repo);
  return served ? served.codeHost.credential(served.source, access) : null;
}

export async function assertMayPush(bot: Bot, run: Run, repo: string): Promise<void> {
  assertMayWrite(bot, run);
  const thread = await findThread(bot.db.sql, run.thread);
  const project = thread && (await workingProject(bot, thread));
  if (!project || !findRepo(project.repos, repo)) {
    throw new UserError(`${repo} is not one of this project's repositories.`, { status: 403 });
  }
}

export function assertMayWrite(bot: Bot, run: Run): void {
  if (own(bot.config.current.agents, run.agent)?.read_only !== false) {
    throw new UserError(`${run.agent} is read-only: it cannot push or change issues.`, { status: 403 });
  }
}
