import { UserError } from "../../core/errors.ts";
import type { WakeupEvent, WakeupView } from "../../core/protocol/automation-api.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { isClosed } from "../../core/words.ts";
import type { Wake } from "../../queue/rows.ts";
import { json, only, type Sql } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { lockThread, type Thread } from "../mirror/threads.ts";
import { setTimer } from "../timers/timers.ts";

const MAX_WAITING_PER_THREAD = 20;

/** `migrations/` says what each column means. */
export interface Wakeup extends Omit<Wake, "cause" | "comment"> {
  id: number;
  note: string;
  at: Date | null;
  event: WakeupEvent | null;
  watches: ThreadRef | null;
  state: WakeupView["state"];
}

export async function addWakeup(tx: Tx, draft: Omit<Wakeup, "id" | "state">): Promise<Wakeup> {
  const { agent, squad, note, at, event, watches, request, delegators, by_run } = draft;
  // Locked, so that the event cannot pass between this check and the insert.
  if (event && watches) assertCanHappen(event, await lockThread(tx, watches));
  const thread = await lockThread(tx, draft.thread);
  if (isClosed(thread.state)) throw new UserError(`${thread.ref} is closed, and a closed thread has no wakeups.`);
  if ((await waitingWakeups(tx.sql, thread.ref)).length >= MAX_WAITING_PER_THREAD)
    throw new UserError(`A thread can have ${MAX_WAITING_PER_THREAD} wakeups waiting. Cancel one first.`);
  const wakeup = only(
    await tx.sql<Wakeup>`
      insert into wakeups (thread, agent, squad, note, at, event, watches, request, delegators, by_run)
      values (${thread.ref}, ${agent}, ${squad}, ${tx.bot.redactor.redact(note)}, ${at}, ${event}, ${watches}, ${request},
        ${json(delegators)}, ${by_run})
      returning *`,
  );
  if (at) await setTimer(tx, "wakeup", String(wakeup.id), at);
  if (event === "checks_finished") await setTimer(tx, "look for checks", String(wakeup.id));
  return wakeup;
}

/** A thread's, or else the whole workspace's. */
export function waitingWakeups(sql: Sql, thread?: ThreadRef): Promise<Wakeup[]> {
  return sql<Wakeup>`select * from wakeups where state = 'waiting' and thread = coalesce(${thread}, thread) order by id`;
}

/** Gives whether it was still waiting. */
export async function endWakeup(tx: Tx, { id }: Wakeup, state: Wakeup["state"]): Promise<boolean> {
  return (
    (await tx.sql`update wakeups set state = ${state} where id = ${id} and state = 'waiting' returning id`).length > 0
  );
}

function assertCanHappen(event: WakeupEvent, { ref, kind, state }: Thread): void {
  if (isClosed(state)) throw new UserError(`${ref} is already closed (${state}), so there is nothing to wait for.`);
  if (event !== "issue_closed" && kind !== "pull_request")
    throw new UserError(`${ref} is not a pull request. Open one first, or name one with --of.`);
}
