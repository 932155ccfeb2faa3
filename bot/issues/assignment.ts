import type { Access } from "../../connectors/connector.ts";
import { BODY_COMMENT_ID, type Person } from "../../connectors/events.ts";
import { findKey } from "../../core/config/schema.ts";
import { UserError } from "../../core/errors.ts";
import { mentionLink } from "../../core/mention-links.ts";
import type { RoutedView } from "../../core/protocol/api.ts";
import type { WakeCause } from "../../core/words.ts";
import type { Tx } from "../bot.ts";
import { findByExternalId } from "../mirror/comments.ts";
import { saveThread, type Thread } from "../mirror/threads.ts";
import { agentFor, code, resolveName, unknownName } from "../names.ts";
import { acknowledge, notice } from "../outbox/say.ts";
import { explainSilence } from "../outbox/silence.ts";
import { defaultAgentOf } from "../projects.ts";
import { dispatch, recordDecision, type Trigger, wokeAnyone } from "../routing/dispatch.ts";
import { refuseOutsider } from "../routing/refusal.ts";
import { beginRequest, type Request } from "../routing/requests.ts";
import { noDefaultAgent } from "../routing/route.ts";
import { cancelRuns } from "../runs/cancel.ts";

/** Who is changing a thread: a person, or a run for its originator. */
export type Actor = Trigger & { request: Request };

/** Platforms give times to the second, and report one action as several events. */
export function isSameMoment(one: Date | null, other: Date): boolean {
  return one !== null && Math.abs(one.getTime() - other.getTime()) <= 2000;
}

/** The agent, squad or person that a name means, or a refusal. */
export function resolveAssignee(tx: Pick<Tx, "config">, typed: string): string {
  const bare = typed.trim().replace(/^@/, "");
  const name = resolveName(tx.config, bare) ?? findKey(tx.config.people, bare);
  if (!name) throw new UserError(unknownName(tx.config, bare));
  return name;
}

/** Gives a locked thread to an agent, a squad or a person, or to nobody. */
export async function assign(tx: Tx, stored: Thread, name: string | null, actor: Actor): Promise<RoutedView> {
  const previous = stored.assignee;
  if (previous === name) return recordDecision(tx, stored, actor, "The assignee is unchanged.");
  if (previous && !actor.byRun) {
    const { agent } = agentFor(tx.config, previous);
    await cancelRuns(tx, { thread: stored.ref, agent }, `${actor.author} took the thread from it.`);
  }
  const works = name !== null && resolveName(tx.config, name) !== undefined;
  const thread = await saveThread(tx, {
    ...stored,
    assignee: name,
    assignment_waits: works,
    request: actor.request.id,
  });
  if (works) return startWhenReady(tx, thread, "assignment", actor);
  if (name) await notice(tx, thread, `${mentionLink("member", name)}: ${code(actor.author)} assigned this to you.`);
  return recordDecision(tx, thread, actor, name ? "A person was assigned." : "The assignee was removed.");
}

/** Queues the assignee's run, unless the thread is in backlog or blocked: then it stays owed. */
export async function startWhenReady(tx: Tx, thread: Thread, cause: WakeCause, actor: Actor): Promise<RoutedView> {
  const target = agentFor(tx.config, thread.assignee ?? "", actor.request.stand_ins);
  const open = await tx.sql<{
    blocker: string;
  }>`select blocker from blockers where thread = ${thread.ref} and state <> 'done'`;
  if (thread.state === "backlog" || open.length > 0) {
    const reason =
      open.length > 0 ? `It waits for ${open.map(({ blocker }) => blocker).join(", ")}.` : "It is in backlog.";
    if (!actor.byRun && cause === "assignment")
      await notice(tx, thread, `${code(target.agent)} will start later. ${reason}`);
    return recordDecision(tx, thread, actor, "It was assigned.", [
      { agent: target.agent, outcome: "deferred", reason },
    ]);
  }
  const started = await saveThread(tx, { ...thread, assignment_waits: false });
  const reason = cause === "assignment" ? "It was assigned." : "Nothing holds it back any more.";
  const routed = await dispatch(tx, started, { reason, targets: [{ ...target, cause }], blocked: [] }, actor);
  if (wokeAnyone(routed)) acknowledge(tx, started);
  return routed;
}

export async function applyPlatformAssignment(
  tx: Tx,
  stored: Thread,
  event: { type: "assigned" | "unassigned"; name: string | null; at: string },
  person: Person & Access,
): Promise<void> {
  const at = new Date(event.at);
  const echo =
    person.own &&
    (person.bot ||
      (stored.self_assigned_at && (at < stored.self_assigned_at || isSameMoment(stored.self_assigned_at, at))));
  if (echo || (stored.assigned_at && at < stored.assigned_at)) return;
  if (!person.trusted) return event.type === "assigned" ? refuseOutsider(tx, stored, person) : undefined;

  // With both a label and the bot's account on an issue, the label says who.
  const labelled = stored.labels.map((label) => /^agent:\s*(.+)$/i.exec(label.trim())?.[1]).findLast(Boolean);
  if (event.type === "unassigned" && event.name === null && labelled) return;
  const typed = event.name ?? labelled ?? defaultAgentOf(tx.bot, stored);
  const name = typed && resolveName(tx.config, typed.trim());
  if (event.type === "unassigned" && (!name || name !== stored.assignee)) return;
  if (event.type === "assigned" && name === stored.assignee) {
    const again = name && event.name === null && !isSameMoment(stored.assigned_at, at);
    return again
      ? explainSilence(tx, stored, `${code(name)} has this issue already. Write here to wake it.`)
      : undefined;
  }
  if (!name) {
    const blocked = [typed ? { agent: typed, reason: unknownName(tx.config, typed) } : noDefaultAgent(tx.config)];
    await dispatch(tx, stored, { reason: "It was assigned.", targets: [], blocked }, { author: person.name });
    return;
  }

  const thread = { ...stored, assigned_at: at };
  const actor = { author: person.name, request: await beginRequest(tx.sql, person) };
  const body = await findByExternalId(tx.sql, thread.ref, BODY_COMMENT_ID);
  if (event.type === "assigned" && body?.addressed === name && isSameMoment(body.created_at, at)) {
    await saveThread(tx, { ...thread, assignee: name, request: actor.request.id });
    recordDecision(tx, thread, actor, "It was assigned as it was opened, and its mention has started the work.");
  } else await assign(tx, thread, event.type === "assigned" ? name : null, actor);
}
