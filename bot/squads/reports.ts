import { insertWakes } from "../../queue/enqueue.ts";
import type { Run, StoredWake, Wake } from "../../queue/rows.ts";
import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import type { Thread } from "../mirror/threads.ts";
import { agentFor, own } from "../names.ts";
import { isAllowed } from "../people.ts";
import { recordDecision } from "../routing/dispatch.ts";
import { loadRequest } from "../routing/requests.ts";
import { wakeOrTell } from "../routing/wake.ts";
import { awaitSubIssues } from "./splits.ts";

/**
 * Tells each leader who delegated to a run how it ended. `report` gives the comment that says so.
 * A report waits for those of the other members who were asked in the same comment; a failure does not.
 * Work that goes on in sub-issues has not ended.
 */
export async function reportToLeaders(
  tx: Tx,
  thread: Thread,
  { run, wakes, failed }: { run: Run; wakes: StoredWake[]; failed: boolean },
  report: () => Promise<number>,
): Promise<void> {
  const delegated = new Map(
    wakes.flatMap((wake) => wake.delegators.slice(-1).map((top) => [top.comment, { wake, top }] as const)),
  );
  let comment: number | undefined;
  for (const { wake, top } of delegated.values()) {
    if (!own(tx.config.squads, top.squad)) continue;
    if (await awaitSubIssues(tx, thread, run, wake, failed)) continue;
    const handedOn = await tx.sql`
      select from wakes where by_run = ${run.id} and state <> 'dropped' and delegators @> ${json([top])}::jsonb`;
    if (handedOn.length > 0 && !failed) continue;
    comment ??= await report();
    const leader = agentFor(tx.config, top.squad, (await loadRequest(tx.sql, wake.request)).stand_ins);
    const told =
      await tx.sql`select from wakes where comment = ${comment} and agent = ${leader.agent} and state <> 'dropped'`;
    if (told.length > 0) continue;
    const cause = failed ? "failure" : "report";
    const back: Wake = {
      ...wake,
      ...leader,
      request: await requestFor(tx, leader.agent, wake, top.comment),
      cause,
      comment,
      delegators: wake.delegators.slice(0, -1),
      by_run: run.id,
      created_at: undefined,
    };
    insertWakes(tx, [back], { state: "joined", joins: top.comment });
  }
  if (wakes.some((wake) => wake.delegators.length > 0))
    await releaseReports(tx, thread, failed ? [...delegated.keys()] : []);
}

/** Whoever answered a member's question may have no right to its leader, who must hear of the result all the same. */
async function requestFor(tx: Tx, leader: string, { thread, request }: Wake, delegation: number): Promise<string> {
  const agent = own(tx.config.agents, leader);
  if (!agent?.allow || isAllowed(tx.config, agent, (await loadRequest(tx.sql, request)).originator)) return request;
  const [first] = await tx.sql<Wake>`select request from wakes where thread = ${thread} and comment = ${delegation}`;
  return first?.request ?? request;
}

/** Wakes the leaders whose delegations have nothing left running, and those of the delegations in `now`. */
export async function releaseReports(tx: Tx, thread: Thread, now: number[] = []): Promise<void> {
  const released = await tx.sql<StoredWake>`
    with released as (
      update wakes set state = 'dropped'
      where thread = ${thread.ref} and state = 'joined' and (joins = any(${now}::bigint[]) or not exists (
        select from wakes live where live.thread = ${thread.ref} and live.state in ('owed', 'delivered', 'held', 'joined', 'asked', 'split')
          and live.delegators @> jsonb_build_array(jsonb_build_object('comment', wakes.joins))))
      returning *
    )
    select * from released order by id`;
  for (const joins of new Set(released.map((wake) => wake.joins))) {
    const [first, ...rest] = released.filter((wake) => wake.joins === joins);
    if (!first?.squad) continue;
    const request = await loadRequest(tx.sql, first.request);
    const leader = agentFor(tx.config, first.squad, request.stand_ins);
    const outcome = await wakeOrTell(tx, thread, request, [
      { ...first, ...leader },
      ...rest.map((wake) => ({ ...wake, ...leader })),
    ]);
    recordDecision(tx, thread, { author: "Crewline", request }, "Delegated work has ended.", [outcome]);
  }
}
