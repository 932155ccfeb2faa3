import { isClosed } from "../../core/words.ts";
import type { Tx } from "../bot.ts";
import { addInboxItem, pingOn, settleInboxItem } from "../inbox/items.ts";
import { BY_CREWLINE, insertComments } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { agentFor, code, resolveName } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { dispatch, recordDecision } from "../routing/dispatch.ts";
import { loadRequest, type Request } from "../routing/requests.ts";
import { withdrawComment } from "../runs/cancel.ts";
import { fireWakeups } from "../wakeups/fire.ts";
import { faultKeyPrefix, type Inspection } from "./inspect.ts";
import { findPull, type Pull, savePull } from "./records.ts";

const MAX_FIXES = 3;

/** Acts on how a locked pull request stands: its agent gets one run for each commit with something wrong. */
export async function applyInspection(tx: Tx, thread: Thread, inspection: Inspection): Promise<void> {
  if (!inspection.open || isClosed(thread.state)) return;
  const { checks, conflicts, failed, commit } = inspection;
  const finished = checks.every(({ state }) => state !== "pending");
  if (finished && checks.length > 0) {
    const red = checks.filter(({ state }) => state === "failed").length;
    await fireWakeups(tx, thread, "checks_finished", red > 0 ? `${red} of ${checks.length} failed.` : "None failed.");
  }

  const stored = await findPull(tx.sql, thread.ref);
  if (!stored) return;
  const untried = await withdrawFaults(tx, thread, commit);
  const fixes = stored.fixes.filter((fixed) => !untried.includes(fixed));
  const pull = await afterPeopleSpoke(tx, { ...stored, fixes });
  // Checks appear one by one, so a commit can look green before the check that failed last time has started.
  const cured = pull.failed_checks.every((name) => checks.some((check) => check.name === name));
  const green = finished && cured && failed.length === 0 && conflicts === false;
  const next = green ? { ...pull, fixes: [], failed_checks: [] } : await tellFaults(tx, thread, pull, inspection);
  await savePull(tx.sql, next);
}

/** Takes faults that no run has been given yet out of their pending run, except one commit's. Gives their commits. */
export async function withdrawFaults(tx: Tx, thread: Thread, except?: string): Promise<string[]> {
  const stale = await tx.sql<{ id: number; commit: string }>`
    select comments.id, split_part(key, ' ', 2) as commit
    from wakes join comments on comments.id = wakes.comment
    where wakes.thread = ${thread.ref} and state in ('owed', 'held') and cause in ('check_failed', 'conflict')
      and split_part(key, ' ', 2) is distinct from ${except}`;
  for (const { id } of stale) {
    await withdrawComment(tx, id, "The commit that it was to fix has been superseded.");
    await tx.sql`update comments set deleted = true, key = null where id = ${id}`;
  }
  return stale.map(({ commit }) => commit);
}

/** A trusted person's comment, here or where the work began, gives the loop a fresh start. */
async function afterPeopleSpoke(tx: Tx, pull: Pull): Promise<Pull> {
  const [spoken] = await tx.sql<{ id: number }>`
    select id from comments
    where thread in (${pull.thread}, ${pull.home}) and id > ${pull.heard_comment}
      and author_kind = 'person' and trusted and author_id not like '%[bot]'
    order by id desc limit 1`;
  if (!spoken) return pull;
  await settleInboxItem(tx, `fixes ${pull.thread}`);
  return { ...pull, fixes: [], stopped: false, heard_comment: spoken.id };
}

/** Faults are comments in the mirror alone, so an agent that is not woken for one still sees it in its next turn. */
async function tellFaults(tx: Tx, thread: Thread, pull: Pull, { faults, failed, commit }: Inspection): Promise<Pull> {
  const earlier = await tx.sql<{ key: string; waits: boolean }>`
    select key, exists (select from wakes where comment = comments.id and state in ('owed', 'held')) as waits
    from comments where thread = ${thread.ref} and starts_with(key, ${faultKeyPrefix(commit)})`;
  const news = faults.filter(({ key }) => !earlier.some((told) => told.key === key));
  if (news.length === 0) return pull;
  const comments = await insertComments(
    tx,
    thread.ref,
    news.map(({ key, text }) => ({ ...BY_CREWLINE, trusted: false, key, body: text })),
  );
  const next = { ...pull, failed_checks: [...new Set([...pull.failed_checks, ...failed])] };
  const skip = (reason: string, after = next): Pull => {
    recordDecision(tx, thread, { author: "Crewline", comment: comments[0]?.id }, reason);
    return after;
  };

  const name = resolveName(tx.config, thread.assignee ?? "");
  if (!name || thread.muted) return skip(name ? "The thread is muted." : "No agent is assigned to fix it.");
  const request = await latestRequest(tx, pull);
  const target = agentFor(tx.config, name, request.stand_ins);
  const joins = earlier.some(({ waits }) => waits);
  // A conflict can come days after a check, when nothing else would bring the agent back.
  const onlyChecks = news.every(({ cause }) => cause === "check_failed");
  if (!joins && onlyChecks && pull.fixes.includes(commit)) return skip("Its agent has had a run for this commit.");
  if (!joins && (pull.stopped || pull.fixes.length >= MAX_FIXES)) {
    if (!pull.stopped) await giveUp(tx, thread, target.agent, request);
    return skip(`It has had ${MAX_FIXES} fixes in a row.`, { ...next, stopped: true });
  }

  const parts = news.map(({ key, cause }) => ({
    cause,
    comment: comments.find((told) => told.key === key)?.id ?? null,
  }));
  const route = {
    reason: "Its newest commit needs a fix.",
    targets: [{ ...target, cause: "check_failed" as const, parts }],
  };
  await dispatch(tx, thread, { ...route, blocked: [] }, { author: "Crewline", comment: comments[0]?.id, request });
  return joins ? next : { ...next, fixes: [...pull.fixes, commit] };
}

/** Fixes count against whatever last set an agent to work on the pull request. */
async function latestRequest(tx: Tx, pull: Pull): Promise<Request> {
  const [latest] = await tx.sql<{ request: string }>`
    select request from decisions where thread = ${pull.thread} and request is not null order by id desc limit 1`;
  return loadRequest(tx.sql, latest?.request ?? pull.request);
}

async function giveUp(tx: Tx, thread: Thread, agent: string, { id, originator }: Request): Promise<void> {
  const text = `This pull request still needs work after ${MAX_FIXES} fixes in a row, so ${code(agent)} has stopped. Comment here to let it go on.`;
  const item = { person: originator.id, text, key: `fixes ${thread.ref}`, request: id, pinged: true };
  await addInboxItem(tx, thread, { ...item, kind: "failure" });
  await notice(tx, thread, text + pingOn(tx, thread.ref, originator.id));
}
