import type { Tx } from "../bot.ts";
import type { Actor } from "../issues/assignment.ts";
import { oweMove } from "../issues/moves.ts";
import type { Thread } from "../mirror/threads.ts";
import { agentFor, resolveName } from "../names.ts";
import { dispatch } from "../routing/dispatch.ts";
import { continueRequest } from "../routing/requests.ts";
import { withdrawFaults } from "./fix-loop.ts";
import { findPull } from "./records.ts";

/** A locked pull request has closed. If an agent opened it, a merge finishes its issue, and anything else tells it. */
export async function closePull(tx: Tx, thread: Thread, actor?: Actor): Promise<void> {
  const pull = await findPull(tx.sql, thread.ref);
  if (!pull) return;
  await withdrawFaults(tx, thread);
  const request = actor?.request ?? (await continueRequest(tx.sql, pull.request));

  if (thread.state === "done") {
    // Of two that merge together, the second must see the first.
    tx.lock(`pulls of ${pull.home}`);
    const open = await tx.sql`
      select from pulls join threads on ref = thread where home = ${pull.home} and closed_at is null`;
    if (open.length === 0) await oweMove(tx, pull.home, { state: "done", agent: "Crewline", request: request.id });
    return;
  }
  const name = resolveName(tx.config, thread.assignee ?? "");
  if (!name || thread.muted || actor?.byRun) return;
  const targets = [{ ...agentFor(tx.config, name), cause: "pull_closed" as const }];
  const route = { reason: "It was closed without being merged.", targets, blocked: [] };
  await dispatch(tx, thread, route, { author: actor?.author ?? "Crewline", request });
}
