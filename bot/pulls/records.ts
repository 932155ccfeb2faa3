import type { PullReader, WatchedPull } from "../../connectors/pulls.ts";
import { UserError } from "../../core/errors.ts";
import type { Source, ThreadRef } from "../../core/refs.ts";
import type { Sql } from "../../queue/sql.ts";
import type { Bot } from "../bot.ts";

/** A pull request that an agent opened. `migrations/` says what each column means. */
export interface Pull {
  thread: ThreadRef;
  home: ThreadRef;
  request: string;
  fixes: string[];
  failed_checks: string[];
  stopped: boolean;
  heard_comment: number;
}

export async function findPull(sql: Sql, thread: ThreadRef): Promise<Pull | undefined> {
  return (await sql<Pull>`select * from pulls where thread = ${thread}`)[0];
}

export async function savePull(
  sql: Sql,
  { thread, fixes, failed_checks, stopped, heard_comment }: Pull,
): Promise<void> {
  await sql`
    update pulls set fixes = ${fixes}::text[], failed_checks = ${failed_checks}::text[], stopped = ${stopped},
      heard_comment = ${heard_comment}
    where thread = ${thread}`;
}

/** The open ones that agents opened, or whose checks a wakeup waits for. */
export function watchedPulls(sql: Sql, source: Source): Promise<WatchedPull[]> {
  return sql<WatchedPull>`
    select ref, pull ->> 'branch' as branch, pull ->> 'base' as base, max(wakeup)::text as version
    from (
      select thread as ref, 0 as wakeup from pulls
      union all select watches, id from wakeups where state = 'waiting' and event = 'checks_finished'
    ) wanted join threads using (ref)
    where source = ${source} and pull is not null and closed_at is null
    group by threads.ref, wanted.ref`;
}

export function pullReaderOf(bot: Bot, thread: ThreadRef): PullReader {
  const { pulls } = bot.connectors.ready(thread);
  if (!pulls) throw new UserError(`${thread} is not a pull request.`);
  return pulls;
}
