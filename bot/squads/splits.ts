import { insertWakes } from "../../queue/enqueue.ts";
import type { Run, StoredWake } from "../../queue/rows.ts";
import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { withMoreToCome } from "../issues/more-to-come.ts";
import type { Thread } from "../mirror/threads.ts";

/**
 * Keeps a delegation open, as a `split` wake, while its work goes on in sub-issues. Gives whether it does.
 * The news of those sub-issues then wakes their creator, whose later run reports.
 */
export async function awaitSubIssues(
  tx: Tx,
  thread: Thread,
  run: Run,
  wake: StoredWake,
  failed: boolean,
): Promise<boolean> {
  await tx.sql`
    update wakes set state = 'dropped'
    where thread = ${thread.ref} and state = 'split' and delegators = ${json(wake.delegators)}::jsonb
      and (agent = ${run.agent} or squad = ${run.squad})`;
  if (failed || run.state !== "completed" || !(await willCloseBarrier(tx, thread, run))) return false;
  const { agent, squad, id } = run;
  insertWakes(tx, [{ ...wake, thread: thread.ref, agent, squad, comment: null, by_run: id }], { state: "split" });
  return true;
}

/** The open delegations in a parent whose agents created some of these sub-issues, and whether that is all of them. */
export async function splitsOver(
  tx: Tx,
  parent: Thread,
  children: Thread[],
): Promise<{ splits: StoredWake[]; all: boolean }> {
  const splits = await tx.sql<StoredWake & { children: string[] }>`
    select wakes.*, array_agg(ref) as children
    from wakes, threads join runs on runs.id = created_by_run
    where wakes.thread = ${parent.ref} and wakes.state = 'split' and ref = any(${children.map(({ ref }) => ref)}::text[])
      and wakes.agent = any(${Object.keys(tx.config.agents)}::text[]) and (runs.agent = wakes.agent or runs.squad = wakes.squad)
    group by wakes.id order by wakes.id`;
  return { splits, all: children.every(({ ref }) => splits.some((split) => split.children.includes(ref))) };
}

/** Gives whether the thread had any. */
export async function dropSplits(tx: Tx, { ref }: Thread): Promise<boolean> {
  const dropped =
    await tx.sql`update wakes set state = 'dropped' where thread = ${ref} and state = 'split' returning id`;
  return dropped.length > 0;
}

/** Whether this agent has open sub-issues, and the next barrier will close without anyone's further word. */
async function willCloseBarrier(tx: Tx, { ref }: Thread, { agent, squad }: Run): Promise<boolean> {
  const open = await tx.sql<Pick<Thread, "ref" | "stage"> & { own: boolean; in_line: boolean }>`
    select ref, stage, exists (select from runs where id = created_by_run and (agent = ${agent} or squad = ${squad})) as own,
      assignment_waits and state <> 'backlog'
        and not exists (select from blockers where thread = child.ref and state = 'cancelled') as in_line
    from threads child
    where parent = ${ref} and closed_at is null
      and (stage is not null or not exists (select from threads where parent = ${ref} and stage is not null))
    order by stage`;
  const next = open.filter(({ stage }) => stage === open[0]?.stage);
  if (!next.some(({ own }) => own)) return false;
  const begun = next.filter(({ in_line }) => !in_line).map((child) => child.ref);
  return (await withMoreToCome(tx.sql, begun)).length === begun.length;
}
