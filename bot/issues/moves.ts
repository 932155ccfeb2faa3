import { isFinalError } from "../../connectors/platform-error.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { ThreadState } from "../../core/words.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { findThread, lockThread } from "../mirror/threads.ts";
import { code, own } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { loadRequest } from "../routing/requests.ts";
import { setTimer } from "../timers/timers.ts";
import { updateIssue } from "./update.ts";

/** Issues only move forward by themselves. One that the tracker has closed on a merge still loses its status label. */
const FROM = {
  in_progress: ["todo"],
  in_review: ["todo", "in_progress"],
  done: ["backlog", "todo", "in_progress", "in_review", "done"],
} satisfies Record<string, ThreadState[]>;

interface Move {
  state: keyof typeof FROM;
  agent: string;
  request: string;
}

/** Has a thread, if it is an issue, moved after this transaction, however often that must be tried. */
export async function oweMove(tx: Tx, ref: ThreadRef, { state, agent, request }: Move): Promise<void> {
  const owed = await tx.sql`
    insert into issue_moves select ref, ${state}, ${agent}, ${request} from threads where ref = ${ref} and kind = 'issue'
    on conflict (thread) do update set state = excluded.state, agent = excluded.agent, request = excluded.request
      where issue_moves.state = any(${FROM[state]}::text[])
    returning thread`;
  if (owed.length > 0) await setTimer(tx, "move issue", ref);
}

/** An issue that is still to do is in progress once its assignee's run is reported as running. */
export async function moveStartedIssues(bot: Bot, updates: { run: string; state?: string }[]): Promise<void> {
  const running = updates.filter(({ state }) => state === "running").map(({ run }) => run);
  if (running.length === 0) return;
  const started = await bot.db.sql<{ thread: ThreadRef; agent: string; request: string }>`
    select thread, agent, runs.request from runs join threads on ref = thread
    where id = any(${running}::uuid[]) and runs.state = 'running' and kind = 'issue' and threads.state = 'todo'
      and assignee = coalesce(squad, agent) and not assignment_waits`;
  for (const { thread, agent, request } of started) {
    if (own(bot.config.current.agents, agent)?.read_only) continue;
    await inTransaction(bot, (tx) => oweMove(tx, thread, { state: "in_progress", agent, request }));
  }
}

/** Makes the move that is owed, if any. After a failure that may pass, it stays owed and its timer comes again. */
export async function makeMove(bot: Bot, ref: ThreadRef): Promise<void> {
  const { sql } = bot.db;
  const [move] = await sql<Move>`select * from issue_moves where thread = ${ref}`;
  const issue = move && (await findThread(sql, ref));
  if (!move || !issue) return;
  const actor = { author: move.agent, request: await loadRequest(sql, move.request) };
  await updateIssue(bot, issue, { state: move.state }, async () => actor, FROM[move.state]).catch(async (error) => {
    if (!isFinalError(error)) throw error;
    const text = `Crewline could not move this to ${code(move.state)}: ${error.message}`;
    await inTransaction(bot, async (tx) => notice(tx, await lockThread(tx, ref), text, { key: `move ${move.state}` }));
  });
  await sql`delete from issue_moves where thread = ${ref} and state = ${move.state}`;
}
