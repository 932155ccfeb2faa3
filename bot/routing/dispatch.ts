import type { RoutedView, TargetView } from "../../core/protocol/api.ts";
import type { Delegator, Wake } from "../../queue/rows.ts";
import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import type { Thread } from "../mirror/threads.ts";
import { notice } from "../outbox/say.ts";
import { type Request, refusalOf } from "./requests.ts";
import type { Route, Target } from "./route.ts";
import { wakeAgent } from "./wake.ts";

export interface Trigger {
  /** Who acted, for `crewline why`. */
  author: string;
  comment?: number;
  /** Unset when the route has no targets. */
  request?: Request;
  byRun?: string;
}

/** With `parts`, a target gets a wake for each of several comments, which reach it in one run. */
type Dispatchable = Omit<Route, "targets"> & {
  targets: (Target & { delegators?: Delegator[]; parts?: Pick<Wake, "cause" | "comment">[] })[];
};

/** Wakes a route's targets, tells the thread of those that are blocked, and stores the decision. */
export async function dispatch(tx: Tx, thread: Thread, route: Dispatchable, trigger: Trigger): Promise<RoutedView> {
  const { request, comment = null, byRun = null } = trigger;
  const outcomes: TargetView[] = route.blocked.map((target) => ({ ...target, outcome: "blocked" }));
  let addressed: string | undefined;
  for (const { delegators = [], parts = [], ...target } of route.targets) {
    if (!request) throw new Error("A wake needs a request.");
    const wake = { ...target, thread: thread.ref, comment, request: request.id, delegators, by_run: byRun };
    const [first = wake, ...rest] = parts.map((part) => ({ ...wake, ...part }));
    const outcome = await wakeAgent(tx, thread, request, [first, ...rest]);
    if (outcome.outcome !== "blocked") addressed ??= target.squad ?? target.agent;
    outcomes.push(outcome);
  }
  const refusals = outcomes.filter(({ outcome }) => outcome === "blocked").map(({ reason }) => reason);
  if (refusals.length > 0)
    await notice(tx, thread, [...new Set(refusals)].join("\n\n"), {
      replyTo: comment,
      key: refusalOf(tx, request)?.key,
    });
  return recordDecision(tx, thread, trigger, route.reason, outcomes, addressed);
}

export function recordDecision(
  tx: Tx,
  thread: Thread,
  { author, comment, request }: Trigger,
  reason: string,
  targets: TargetView[] = [],
  addressed?: string,
): RoutedView {
  tx.write`
    with noted as (update comments set routed = true, addressed = coalesce(addressed, ${addressed}) where id = ${comment})
    insert into decisions (thread, comment, request, author, reason, targets)
    values (${thread.ref}, ${comment}, ${request?.id}, ${author}, ${reason}, ${json(targets)})`;
  return { thread: thread.ref, request: request?.id ?? null, reason, targets };
}

export function wokeAnyone({ targets }: RoutedView): boolean {
  return targets.some(({ outcome }) => outcome !== "blocked");
}
