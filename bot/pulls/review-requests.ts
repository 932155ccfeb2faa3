import type { Access } from "../../connectors/connector.ts";
import type { Person } from "../../connectors/events.ts";
import type { Config } from "../../core/config/schema.ts";
import { suggest } from "../../core/suggest.ts";
import type { Tx } from "../bot.ts";
import { isSameMoment } from "../issues/assignment.ts";
import type { Thread } from "../mirror/threads.ts";
import { agentFor, allNames, resolveName, unknownName } from "../names.ts";
import { acknowledge } from "../outbox/say.ts";
import { defaultAgentOf } from "../projects.ts";
import { dispatch, wokeAnyone } from "../routing/dispatch.ts";
import { refuseOutsider } from "../routing/refusal.ts";
import { beginRequest } from "../routing/requests.ts";
import { noDefaultAgent } from "../routing/route.ts";

/** Teams have labels of their own such as `review: needed`, which ask nothing of an agent. */
export function asksAnAgent(config: Config, name: string | null): boolean {
  return name === null || Boolean(resolveName(config, name) ?? suggest(name, allNames(config)));
}

/** Wakes an agent to review a locked pull request. Its assignee stays as it is. */
export async function applyReviewRequest(
  tx: Tx,
  thread: Thread,
  event: { name: string | null; at: string },
  person: Person & Access,
): Promise<void> {
  if (!asksAnAgent(tx.config, event.name) || (person.bot && !person.trusted)) return;
  if (!person.trusted) return refuseOutsider(tx, thread, person);
  const at = new Date(event.at);
  const asked = event.name?.toLowerCase() ?? "";
  const [last] = await tx.sql<{
    at: Date;
  }>`select at from review_requests where thread = ${thread.ref} and name = ${asked}`;
  if (last && (at < last.at || isSameMoment(last.at, at))) return;
  await tx.sql`
    insert into review_requests values (${thread.ref}, ${asked}, ${at}) on conflict (thread, name) do update set at = ${at}`;

  const reason = "A review was requested.";
  const typed = event.name ?? defaultAgentOf(tx.bot, thread);
  const name = typed && resolveName(tx.config, typed);
  if (!name) {
    const blocked = [typed ? { agent: typed, reason: unknownName(tx.config, typed) } : noDefaultAgent(tx.config)];
    await dispatch(tx, thread, { reason, targets: [], blocked }, { author: person.name });
    return;
  }
  const targets = [{ ...agentFor(tx.config, name), cause: "review_request" as const }];
  const trigger = { author: person.name, request: await beginRequest(tx.sql, person) };
  if (wokeAnyone(await dispatch(tx, thread, { reason, targets, blocked: [] }, trigger))) acknowledge(tx, thread);
}
