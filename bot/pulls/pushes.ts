import type { ThreadRef } from "../../core/refs.ts";
import type { Bot } from "../bot.ts";
import { receiveEvent } from "../intake/receive.ts";

/** Notes a run's branch, and has its pull request looked at, since a fix may be waiting that the push supersedes. */
export async function recordPush(
  bot: Bot,
  host: string,
  { run, repo, branch }: { run: string; repo: string; branch: string },
): Promise<void> {
  const { sql } = bot.db;
  await sql`
    insert into branches select thread, agent, ${repo}, ${branch} from runs where id = ${run} and host = ${host}
    on conflict do nothing`;
  const pulls = await sql<{ thread: ThreadRef }>`
    select thread from pulls join threads on ref = thread where closed_at is null and pull ->> 'branch' = ${branch}`;
  for (const { thread } of pulls) await receiveEvent(bot, { type: "pull_changed", thread });
}
