import type { TargetView } from "../../core/protocol/api.ts";
import { enqueue, insertWakes, type Placement } from "../../queue/enqueue.ts";
import type { StoredWake, Wake } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import { reconsiderBudgets } from "../budgets/spent.ts";
import { steerActiveRun } from "../control/steering.ts";
import { addInboxItem, pingOn, settleInboxItem } from "../inbox/items.ts";
import { lockThread, type Thread } from "../mirror/threads.ts";
import { code, own } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { isAllowed } from "../people.ts";
import { ownProjectName, projectOf } from "../projects.ts";
import { loadRequest, type Request, refusalOf } from "./requests.ts";

/** The one way in for every trigger: checks the agent's `allow` list and the limits on runs, then queues. */
export async function wakeAgent(
  tx: Tx,
  thread: Thread,
  request: Request,
  wakes: [Wake, ...Wake[]],
  options: Pick<Placement, "fresh"> = {},
): Promise<TargetView> {
  const [{ agent }] = wakes;
  const config = own(tx.config.agents, agent);
  if (!config) return { agent, outcome: "blocked", reason: `${code(agent)} is no longer in the configuration.` };
  if (!isAllowed(tx.config, config, request.originator)) {
    const reason = `${code(agent)} does not take requests from ${code(request.originator.name)}: see its \`allow\` list.`;
    return { agent, outcome: "blocked", reason };
  }
  const refusal = refusalOf(tx, request);
  if (refusal) return { agent, outcome: "blocked", reason: refusal.reason };

  const limit = tx.config.limits.runs_per_request;
  const counted =
    await tx.sql`update requests set runs = runs + 1 where id = ${request.id} and runs < ${limit} returning id`;
  if (counted.length === 0) return hold(tx, thread, request, wakes);

  // A steer counts as a run too, or two agents could steer each other for ever.
  const steered = wakes.length === 1 && (await steerActiveRun(tx, thread, request, wakes[0]));
  if (steered) return { agent, run: steered, outcome: "merged", reason: "It joins the run that is under way." };

  const { run, merged } = await enqueue(tx, wakes, { ...placementFor(tx, thread), ...options });
  if (merged) await tx.sql`update requests set runs = runs - 1 where id = ${request.id}`;
  if (run.state === "deferred") return { agent, run: run.id, outcome: "deferred", reason: run.defer_reason ?? "" };
  return merged
    ? { agent, run: run.id, outcome: "merged", reason: "It joins the run that was already waiting." }
    : { agent, run: run.id, outcome: "queued", reason: "A run is queued." };
}

export function placementFor(tx: Tx, thread: Thread): Placement {
  const project = projectOf(tx.bot, thread);
  return {
    project: project?.name ?? ownProjectName(tx.bot, thread) ?? "",
    queueKey: thread.queue_key,
    priority: thread.priority,
    requiredHost: project?.directory && project.host,
  };
}

async function hold(tx: Tx, thread: Thread, request: Request, wakes: [Wake, ...Wake[]]): Promise<TargetView> {
  insertWakes(tx, wakes, { state: "held" });
  const reason = `This request has reached its limit of ${tx.config.limits.runs_per_request} runs.`;
  const first = await tx.sql`update requests set held = true where id = ${request.id} and not held returning id`;
  if (first.length > 0) {
    const text = `${reason} Further work is on hold. Comment here to let it go on.`;
    const person = request.originator.id;
    await addInboxItem(tx, thread, { person, kind: "failure", text, key: `held ${request.id}`, pinged: true });
    await notice(tx, thread, text + pingOn(tx, thread.ref, person));
  }
  return { agent: wakes[0].agent, outcome: "deferred", reason };
}

/** A trusted person has spoken here, so the requests that were halted here, or began here, may go on. */
export async function releaseHeld(tx: Tx, thread: Thread): Promise<void> {
  const released = await tx.sql<{ id: string }>`
    update requests set runs = 0, held = false, counted_from = now()
    where held and (exists (select from decisions where thread = ${thread.ref} and request = requests.id)
      or exists (select from wakes where thread = ${thread.ref} and request = requests.id)
      or exists (select from firings where report = ${thread.ref} and request = requests.id))
    returning id`;
  if (released.length === 0) return;
  const requests = released.map(({ id }) => id);
  await reconsiderBudgets(tx, requests);
  for (const id of requests) await settleInboxItem(tx, `held ${id}`);
  const held = await tx.sql<StoredWake>`
    update wakes set state = 'dropped' where state = 'held' and request = any(${requests}::uuid[]) returning *`;
  for (const wake of held.sort((one, other) => one.id - other.id)) {
    await wakeOrTell(tx, await lockThread(tx, wake.thread), await loadRequest(tx.sql, wake.request), [wake]);
  }
}

/** For wakes that have waited: their agent may since have been removed, or closed to their originator. */
export async function wakeOrTell(...waking: Parameters<typeof wakeAgent>): Promise<TargetView> {
  const [tx, thread] = waking;
  const target = await wakeAgent(...waking);
  if (target.outcome === "blocked") await notice(tx, thread, target.reason);
  return target;
}
