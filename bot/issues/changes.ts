import { isClosed } from "../../core/words.ts";
import { reprioritize } from "../../queue/enqueue.ts";
import type { Tx } from "../bot.ts";
import { fileStateChange } from "../inbox/news.ts";
import { findThread, lockThread, lockThreadIfAny, saveThread, type Thread } from "../mirror/threads.ts";
import { resolveName } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { closePull } from "../pulls/closing.ts";
import { continueRequest } from "../routing/requests.ts";
import { releaseReports } from "../squads/reports.ts";
import { dropSplits } from "../squads/splits.ts";
import { closeWakeups } from "../wakeups/fire.ts";
import { type Actor, startWhenReady } from "./assignment.ts";
import { checkBarrier } from "./barriers.ts";
import { describeIssue, wakeParent } from "./parent.ts";

/**
 * Does what follows from a change to a locked thread that is already saved, and gives the thread as it then is.
 * Without an `actor`, the change was made on the tracker.
 */
export async function reactToChange(tx: Tx, before: Thread, after: Thread, actor?: Actor): Promise<Thread> {
  let thread = after;
  if (before.priority !== thread.priority) await reprioritize(tx, thread.ref, thread.priority);
  if (before.state === thread.state && !thread.assignment_waits) return thread;

  if (before.state !== thread.state) {
    const shelved = thread.state === "backlog" && resolveName(tx.config, thread.assignee ?? "") !== undefined;
    const reported = thread.reported && isClosed(before.state) && isClosed(thread.state);
    thread = await saveThread(tx, { ...thread, reported, assignment_waits: thread.assignment_waits || shelved });
  }
  await startIfFreed(tx, thread, before.state === "backlog" ? "assignment" : "unblocked", actor);
  if (before.state !== thread.state) {
    if (isClosed(thread.state)) await closeWakeups(tx, thread);
    if (isClosed(thread.state) && (await dropSplits(tx, thread))) await releaseReports(tx, thread);
    if (isClosed(thread.state) && thread.kind === "pull_request") await closePull(tx, thread, actor);
    await fileStateChange(tx, thread, actor);
    await updateDependents(tx, thread, actor);
    if (thread.parent && isClosed(thread.state)) await checkBarrier(tx, thread.parent, actor);
  }
  return (await findThread(tx.sql, thread.ref)) ?? thread;
}

async function startIfFreed(tx: Tx, thread: Thread, cause: "assignment" | "unblocked", actor?: Actor): Promise<void> {
  if (!thread.assignment_waits || !thread.request || thread.state === "backlog" || isClosed(thread.state)) return;
  const open = await tx.sql`select from blockers where thread = ${thread.ref} and state <> 'done'`;
  if (open.length > 0) return;
  await startWhenReady(
    tx,
    thread,
    cause,
    actor ?? { author: "Crewline", request: await continueRequest(tx.sql, thread.request) },
  );
}

async function updateDependents(tx: Tx, blocker: Thread, actor?: Actor): Promise<void> {
  const dependents = await tx.sql<{
    thread: string;
  }>`select thread from blockers where blocker = ${blocker.ref} order by thread`;
  for (const { thread: ref } of dependents) {
    // Locked first, so that of two blockers that close together the second sees the first.
    const thread = await lockThread(tx, ref);
    await tx.sql`update blockers set state = ${blocker.state} where thread = ${ref} and blocker = ${blocker.ref}`;
    if (blocker.state === "done") await startIfFreed(tx, thread, "unblocked", actor);
    if (blocker.state !== "cancelled" || !thread.assignment_waits || isClosed(thread.state)) continue;
    const text = `${describeIssue(thread)} will not start: it waits for ${describeIssue(blocker)}, which was cancelled.`;
    const parent = thread.parent ? await lockThreadIfAny(tx, thread.parent) : undefined;
    if (!parent || !(await wakeParent(tx, parent, { text, cause: "failure", about: [thread] }, actor)))
      await notice(tx, thread, text);
  }
}
