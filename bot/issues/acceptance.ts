import { only } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { agentFor, resolveName } from "../names.ts";
import type { Acting } from "../routing/agent-comment.ts";
import { dispatch } from "../routing/dispatch.ts";
import type { Ended } from "../runs/end.ts";
import { watchForStall } from "./stalls.ts";

/**
 * A sub-issue that its assignee leaves in review closes no barrier, so the agent that created it is woken there,
 * to close it or ask for more.
 */
export async function askForAcceptance(tx: Tx, ended: Ended, acting: Acting, reply: number | null): Promise<void> {
  const { run, thread, delivered } = ended;
  const byAssignee = thread.assignee === (run.squad ?? run.agent);
  const forAPerson = delivered.every(({ comment, by_run }) => comment !== null && by_run === null);
  if (!forAPerson) await watchForStall(tx, ended);
  if (thread.state !== "in_review" || !thread.parent || !thread.created_by_run) return;
  if (!byAssignee || forAPerson || acting.delegators.length > 0) return;
  const { creator, handed_on } = only(
    await tx.sql<{ creator: string; handed_on: boolean }>`
      select coalesce(squad, agent) as creator,
        exists (select from wakes where by_run = ${run.id} and thread = ${thread.ref}) as handed_on
      from runs where id = ${thread.created_by_run}`,
  );
  const target = agentFor(tx.config, creator, acting.request.stand_ins);
  if (handed_on || !resolveName(tx.config, creator) || target.agent === run.agent) return;
  await dispatch(
    tx,
    thread,
    {
      reason: "A sub-issue is ready for its creator to review.",
      targets: [{ ...target, cause: "report" }],
      blocked: [],
    },
    { author: run.agent, comment: reply ?? undefined, request: acting.request, byRun: run.id },
  );
}
