import type { WakeupEvent } from "../../core/protocol/automation-api.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { BY_CREWLINE, insertComment } from "../mirror/comments.ts";
import { lockThread, type Thread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { dispatch, wokeAnyone } from "../routing/dispatch.ts";
import { loadRequest } from "../routing/requests.ts";
import { endWakeup, type Wakeup, waitingWakeups } from "./records.ts";

const HAPPENED: Record<WakeupEvent, string> = {
  checks_finished: "has finished its checks",
  pr_merged: "was merged",
  issue_closed: "was closed",
};

/**
 * Fires the wakeups that wait for an event on a locked thread, wherever they were set, and gives the agents woken.
 * `detail` reaches them as trusted text.
 */
export async function fireWakeups(tx: Tx, thread: Thread, event: WakeupEvent, detail = ""): Promise<string[]> {
  const woken: string[] = [];
  for (const wakeup of await watching(tx, thread)) {
    const why = `${code(thread.ref)} ${HAPPENED[event]}. ${detail}`;
    if (wakeup.event === event && (await fireWakeup(tx, wakeup, why.trim()))) woken.push(wakeup.agent);
  }
  return woken;
}

export function fireTimedWakeup(bot: Bot, id: string): Promise<void> {
  return inTransaction(bot, async (tx) => {
    const [wakeup] = await tx.sql<Wakeup>`select * from wakeups where id = ${id}`;
    if (wakeup) await fireWakeup(tx, wakeup, "Its time has come.");
  });
}

/** A thread has closed: what waits for that fires, and its own wakeups lapse. */
export async function closeWakeups(tx: Tx, thread: Thread): Promise<void> {
  const merged = thread.kind === "pull_request" && thread.state === "done";
  await fireWakeups(tx, thread, "issue_closed", `Its state is ${thread.state}.`);
  if (merged) await fireWakeups(tx, thread, "pr_merged");
  for (const wakeup of await waitingWakeups(tx.sql, thread.ref)) await endWakeup(tx, wakeup, "lapsed");
  // An agent elsewhere would otherwise wait for ever.
  const why = `${code(thread.ref)} was ${merged ? "merged" : "closed"} before what you waited for had happened.`;
  for (const wakeup of await watching(tx, thread)) await fireWakeup(tx, wakeup, why);
}

function watching(tx: Tx, { ref }: Thread): Promise<Wakeup[]> {
  return tx.sql<Wakeup>`select * from wakeups where watches = ${ref} and state = 'waiting' order by id`;
}

/** The note is a comment in the mirror alone: it is the agent's reminder, and no news to the thread. */
export async function fireWakeup(tx: Tx, wakeup: Wakeup, why: string): Promise<boolean> {
  const { agent, squad, delegators, note, by_run } = wakeup;
  const thread = await lockThread(tx, wakeup.thread);
  if (!(await endWakeup(tx, wakeup, "fired"))) return false;
  const comment = await insertComment(tx, thread.ref, {
    ...BY_CREWLINE,
    trusted: true,
    body: `Wakeup for ${code(agent)}. ${why}\n\n${note}`,
  });
  const request = await loadRequest(tx.sql, wakeup.request);
  const targets = [{ agent, squad, delegators, cause: "wakeup" as const }];
  const trigger = { author: "Crewline", comment: comment.id, request, byRun: by_run ?? undefined };
  return wokeAnyone(await dispatch(tx, thread, { reason: "A wakeup fired.", targets, blocked: [] }, trigger));
}
