import type { PlatformCheck, PullStatus } from "../../connectors/pulls.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { showHidden } from "../../core/untrusted-text.ts";
import type { Bot } from "../bot.ts";
import { findByKey } from "../mirror/comments.ts";
import { findPull, pullReaderOf } from "./records.ts";

/** A matrix can fail a hundred checks in the same way. */
const MAX_LOGS = 10;

/** Something wrong with a commit. `key` names it among the thread's comments, so that it is told once. */
interface Fault {
  key: string;
  cause: "check_failed" | "conflict";
  text: string;
}

export interface Inspection extends PullStatus {
  /** The names of the failed checks that do not also fail on the base branch. */
  failed: string[];
  /** Those not yet told of. */
  faults: Fault[];
}

export function faultKeyPrefix(commit = ""): string {
  return `fault ${commit}`;
}

/** Reads how a pull request stands now, so that no result for an earlier commit is ever acted on. */
export async function inspectPull(bot: Bot, thread: ThreadRef): Promise<Inspection> {
  const reader = pullReaderOf(bot, thread);
  const status = await reader.status(thread);
  if (!status.open || !(await findPull(bot.db.sql, thread))) return { ...status, failed: [], faults: [] };
  const { commit } = status;
  const keyOf = (what: string): string => `${faultKeyPrefix(commit)} ${what}`.slice(0, 500);
  const isNews = async (what: string): Promise<boolean> => !(await findByKey(bot.db.sql, thread, keyOf(what)));

  const red = new Map(status.checks.filter(({ state }) => state === "failed").map((check) => [check.name, check]));
  if (red.size > 0) for (const name of await reader.failingOnBase(thread)) red.delete(name);
  const news: PlatformCheck[] = [];
  for (const check of red.values()) if (await isNews(`check ${check.name}`)) news.push(check);

  const logs = await readLogEnds(bot, thread, news);
  const faults = news.map(
    (check): Fault => ({
      key: keyOf(`check ${check.name}`),
      cause: "check_failed",
      text: [`The check ${JSON.stringify(check.name)} failed on commit ${commit}.`, check.url, logs.get(check)]
        .filter(Boolean)
        .join("\n\n"),
    }),
  );
  if (status.conflicts && (await isNews("conflict")))
    faults.push({
      key: keyOf("conflict"),
      cause: "conflict",
      text: `Commit ${commit} conflicts with the base branch.`,
    });
  // Logs take a while to read, and a push meanwhile has an event of its own.
  const superseded = news.length > 0 && (await reader.status(thread)).commit !== commit;
  return { ...status, failed: [...red.keys()], faults: superseded ? [] : faults };
}

/** The redacted ends of the first few failed checks' logs. */
export async function readLogEnds(
  bot: Bot,
  thread: ThreadRef,
  checks: PlatformCheck[],
): Promise<Map<PlatformCheck, string>> {
  const failed = checks.filter(({ state }) => state === "failed").slice(0, MAX_LOGS);
  const read = async (check: PlatformCheck): Promise<[PlatformCheck, string]> => [
    check,
    showHidden(bot.redactor.redact(await pullReaderOf(bot, thread).logEnd(thread, check))),
  ];
  return new Map(await Promise.all(failed.map(read)));
}
