import type { Config } from "../../core/config/schema.ts";
import type { Steer } from "../../core/protocol/control.ts";
import type { WakeCause } from "../../core/words.ts";
import { MAX_CLAIM_BYTES } from "../../queue/claim.ts";
import { insertWakes } from "../../queue/enqueue.ts";
import type { StoredWake, Wake } from "../../queue/rows.ts";
import type { Sql } from "../../queue/sql.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import type { Comment } from "../mirror/comments.ts";
import { lockThread, type Thread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { isAllowed, type Originator } from "../people.ts";
import type { Request } from "../routing/requests.ts";
import { withdrawWakes } from "../runs/cancel.ts";
import { toClaimed } from "../runs/claim-context.ts";
import type { UpdateReport } from "../runs/progress.ts";

/** Anything else is a piece of work of its own, or news that a leader should get as a whole turn. */
const STEERING_CAUSES: WakeCause[] = ["mention", "reply", "comment"];

/**
 * Gives a wake to its pair's active run, if the provider can take it mid-turn and it changes neither that run's
 * thread, role nor rights. Gives the run's id. If the turn ends first, the wake is still owed, and so is passed on.
 */
export async function steerActiveRun(
  tx: Tx,
  thread: Thread,
  request: Request,
  wake: Wake,
): Promise<string | undefined> {
  const isReport = wake.squad !== null && wake.by_run !== null;
  if (wake.comment === null || isReport || !STEERING_CAUSES.includes(wake.cause)) return undefined;
  // A comment does not overtake an earlier one that waits for the next run.
  const [active] = await tx.sql<{ id: string; waiting: string | null; originator: Originator }>`
    select runs.id, runs.waiting, (
      select originator from wakes join requests on requests.id = wakes.request
      where wakes.run = runs.id and wakes.state = 'delivered' order by wakes.created_at desc, wakes.id desc limit 1)
    from runs join pairs using (queue_key, agent) join hosts on hosts.id = runs.host
    where queue_key = ${thread.queue_key} and agent = ${wake.agent}
      and state in ('dispatched', 'waiting_local_directory', 'running')
      and thread = ${thread.ref} and squad is not distinct from ${wake.squad}
      and hosts.info -> 'steers' @> to_jsonb(pairs.provider)
      and not exists (
        select from wakes where wakes.thread = runs.thread and wakes.agent = runs.agent and wakes.state = 'owed'
          and not steers and by_run is null and cause = any(${STEERING_CAUSES}::text[]))
      and ${MAX_CLAIM_BYTES} >= (
        select sum(octet_length(body)) from comments
        where id = any(array(select comment from wakes where run = runs.id and steers) || ${wake.comment}::bigint))`;
  if (!active || !haveSameRights(tx.config, active.originator, request.originator)) return undefined;
  insertWakes(tx, [wake], { state: "owed", run: active.id });
  await tx.sql`update wakes set steers = true where run = ${active.id} and comment = ${wake.comment} and state = 'owed'`;
  tx.signal("attend", active.id);
  if (active.waiting && !wake.by_run) {
    // "Yes, go ahead" looks like an answer to its author, who would otherwise wait until silence denies.
    const text = `${code(wake.agent)} reads this once its approval is answered. Reply \`approve\` or \`deny\`.`;
    await notice(tx, thread, text, { replyTo: wake.comment, run: active.id, key: `${active.id} ${active.waiting}` });
  }
  return active.id;
}

export async function steersOf(sql: Sql, run: string): Promise<Steer[]> {
  const rows = await sql<Comment & { wake: number }>`
    select comments.*, wakes.id as wake from wakes join comments on comments.id = wakes.comment
    where wakes.run = ${run} and steers and state in ('owed', 'delivered') order by wakes.id`;
  return rows.map((row) => ({ wake: row.wake, comment: toClaimed({ ...row, cut: false }) }));
}

/** Marks the steers that a run's model has got, and tells a turn that begins of those that came while it was prepared. */
export async function trackSteers(bot: Bot, updates: UpdateReport[]): Promise<void> {
  const { db } = bot;
  for (const { run, host, steered } of updates.filter((update) => update.steered)) {
    const marked = await db.sql<StoredWake>`
      update wakes set state = case state when 'owed' then 'delivered' else state end
      where id = any(${steered}::bigint[]) and steers and state in ('owed', 'dropped')
        and run = (select id from runs where id = ${run} and host = ${host})
      returning *`;
    for (const late of marked.filter(({ state }) => state === "dropped"))
      await inTransaction(bot, (tx) => takeBack(tx, late));
  }
  const started = updates.filter(({ state }) => state === "running").map(({ run }) => run);
  if (started.length === 0) return;
  const owed = await db.sql<{
    run: string;
  }>`select run from wakes where run = any(${started}::uuid[]) and steers and state = 'owed'`;
  db.signals.send(owed.map(({ run }) => ["attend", run]));
}

/** The model got this steer just as its run was cancelled, so the follow-up that waits to give it again must not. */
async function takeBack(tx: Tx, { run, thread, agent, comment }: StoredWake): Promise<void> {
  await lockThread(tx, thread);
  const again = await tx.sql<StoredWake>`
    select * from wakes where comment = ${comment} and agent = ${agent} and state = 'owed'
      and (select state from runs where id = ${run}) = 'cancelled'`;
  await withdrawWakes(tx, again, "The cancelled run had got its comment.");
}

/** A run acts for the originator of its newest wake, so a steer must not change which agents it may call on. */
function haveSameRights(config: Config, one: Originator, other: Originator): boolean {
  return Object.values(config.agents).every(
    (agent) => isAllowed(config, agent, one) === isAllowed(config, agent, other),
  );
}
