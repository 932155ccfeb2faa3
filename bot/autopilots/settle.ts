import { isFinalError } from "../../connectors/platform-error.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { addInboxItem, pingOn } from "../inbox/items.ts";
import { lockThread, saveThread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { lastRunOf } from "../runs/of-request.ts";
import { setTimer } from "../timers/timers.ts";
import { waitingWakeups } from "../wakeups/records.ts";
import { type Firing, lockFiring } from "./firings.ts";
import { setPaused } from "./schedule.ts";
import { openWorkThread, originatorOf } from "./setting.ts";

export const FAILURES_TO_PAUSE = 5;

/** A firing ends as the last run of its request does. A wakeup's later runs only add to its report. */
export function settleFiring(bot: Bot, id: string): Promise<void> {
  return inTransaction(bot, async (tx) => {
    const firing = await lockFiring(tx, id);
    const last = await lastRunOf(tx.sql, firing.request);
    if (!last?.ended_at) return;
    if (firing.ended_at) return setTimer(tx, "report firing", id);
    const held = await tx.sql`select from requests where id = ${firing.request} and held`;
    if (held.length > 0) return endFiring(tx, firing, "failed", "It reached the limit of runs for one request.");
    return endFiring(tx, firing, last.state as Firing["state"], last.error);
  });
}

export async function endFiring(tx: Tx, firing: Firing, state: Firing["state"], why: string | null): Promise<void> {
  const reason = why && tx.bot.redactor.redact(why);
  const thread = firing.thread ? await lockThread(tx, firing.thread) : await openWorkThread(tx, firing);
  await tx.sql`
    update firings set state = ${state}, reason = ${reason}, thread = ${thread.ref}, payload = null, ended_at = now()
    where id = ${firing.id}`;
  if (state === "failed") await tellFailure(tx, { ...firing, reason, thread: thread.ref });
  // Closing lets its workdir be collected after a day.
  if (thread.kind === "chat" && (await waitingWakeups(tx.sql, thread.ref)).length === 0)
    await saveThread(tx, { ...thread, state: "done" });
  if (!firing.ended_at) await setTimer(tx, "report firing", firing.id);
}

/** Fails a firing if a step of it can never work. After any other fault, its timer tries the step again. */
export async function failForGood(bot: Bot, id: string, step: () => Promise<void>): Promise<void> {
  try {
    await step();
  } catch (error) {
    if (!isFinalError(error)) throw error;
    await inTransaction(bot, async (tx) => {
      const firing = await lockFiring(tx, id);
      if (firing.state !== "failed") await endFiring(tx, firing, "failed", error.message);
    });
  }
}

/** The key of the notice that says a firing failed. Its report carries that notice too. */
export function failureKey({ id }: Firing): string {
  return `firing ${id} failed`;
}

async function tellFailure(tx: Tx, firing: Firing & { thread: string }): Promise<void> {
  const { autopilot: name, config, reason } = firing;
  const pausing = await hasFailedTooOften(tx, name);
  if (pausing) await setPaused(tx, name, true);
  const failed = `Autopilot ${code(name)} failed: ${reason}`;
  const resume = code(`crewline autopilot resume ${name}`);
  const paused = `It has failed ${FAILURES_TO_PAUSE} times in a row and is paused. ${resume} starts it again.`;
  const person = originatorOf(tx.config, firing).id;
  const thread = await lockThread(tx, firing.thread);
  const text = pausing ? `${failed}\n\n${paused}` : failed;
  const key = `failure ${firing.request ?? firing.id}`;
  await addInboxItem(tx, thread, { person, kind: "failure", text, key, pinged: true });
  // On an issue, the failed run has said as much.
  if (thread.kind === "issue" && !pausing) return;
  await notice(tx, thread, text + pingOn(tx, config.report_to ?? thread.ref, person), { key: failureKey(firing) });
}

async function hasFailedTooOften(tx: Tx, name: string): Promise<boolean> {
  const latest = await tx.sql<Pick<Firing, "state">>`
    select state from firings join autopilots on name = autopilot
    where name = ${name} and not paused and position > resumed_after and state in ('completed', 'failed')
    order by position desc limit ${FAILURES_TO_PAUSE}`;
  return latest.filter(({ state }) => state === "failed").length === FAILURES_TO_PAUSE;
}
