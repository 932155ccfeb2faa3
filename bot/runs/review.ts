import prettyMilliseconds from "pretty-ms";
import type { AgentConfig } from "../../core/config/agent.ts";
import { lockQueueKey } from "../../queue/enqueue.ts";
import { holdJob } from "../../queue/jobs.ts";
import type { Run, StoredWake } from "../../queue/rows.ts";
import { noticeWait } from "../autopilots/waits.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { type Capacity, hostsFor, loadCapacity, noHostReason, quotaReset, waitingReason } from "../hosts/capacity.ts";
import { code, own } from "../names.ts";
import { cancelRun } from "./cancel.ts";
import { endRun } from "./end.ts";
import { giveUp } from "./fail.ts";
import { fallbackFor } from "./fallback.ts";
import { findRun } from "./find.ts";
import { showStatus } from "./status.ts";

const BATCH = 200;
/** A daemon that is only restarting is back sooner than this. */
const NO_HOST_NOTICE_MS = 2000;

/** Looks at each unfinished run from its third second on, less often as it ages: its status, and whether it is stuck. */
export async function reviewRuns(bot: Bot): Promise<void> {
  const due = await bot.db.sql<Run>`
    update runs set review_at = now() + least(greatest((now() - created_at) / 10, interval '0.9 seconds'), interval '20 seconds')
    where id = any(array(
      select id from runs where ended_at is null and review_at <= now() order by review_at limit ${BATCH} for update skip locked))
    returning *`;
  if (due.length === 0) return;
  const capacity = await loadCapacity(bot.db.sql);
  for (const seen of due) {
    const agent = own(bot.config.current.agents, seen.agent);
    const mayBeStuck = !seen.host && (!agent || seen.hostless_since || isStuck(seen, agent, capacity));
    if (!mayBeStuck && !bot.connectors.find(seen.thread)?.status) continue;
    await inTransaction(bot, async (tx) => {
      lockQueueKey(tx, seen.queue_key);
      // Holding its job keeps a pending run from being claimed while it is judged.
      const pending = mayBeStuck && (await holdJob(tx, seen.job));
      if (pending) tx.signal("work", seen.agent);
      const run = await findRun(tx.sql, seen.id);
      if (!run || run.ended_at || (pending && (await endIfStuck(tx, run, capacity)))) return;
      await showStatus(tx, run, waitingReason(run, capacity, tx.config));
    });
  }
}

function isStuck(run: Run, agent: AgentConfig, { hosts }: Capacity): boolean {
  const usable = hostsFor(run, agent, hosts);
  return usable.length === 0 || quotaReset(agent, usable) !== undefined;
}

/** Gives whether the pending run was ended. */
async function endIfStuck(tx: Tx, run: Run, { hosts }: Capacity): Promise<boolean> {
  const agent = own(tx.config.agents, run.agent);
  if (!agent) {
    await cancelRun(tx, run, "Its agent was removed from the configuration.");
    return true;
  }
  const usable = hostsFor(run, agent, hosts);
  const since = usable.length > 0 ? null : (run.hostless_since ?? new Date());
  if (since !== run.hostless_since) await tx.sql`update runs set hostless_since = ${since} where id = ${run.id}`;
  const waitedMs = since ? Date.now() - since.getTime() : 0;
  const { fallback_wait, host_wait } = tx.config.limits;

  const outOfQuota = quotaReset(agent, usable) !== undefined;
  const owed = (): Promise<StoredWake[]> =>
    tx.sql<StoredWake>`select * from wakes where run = ${run.id} and state = 'owed'`;
  const handsOver =
    (outOfQuota || waitedMs >= fallback_wait) && agent.fallback && (await fallbackFor(tx, run, await owed()));
  if (handsOver || waitedMs >= host_wait) {
    const waited = prettyMilliseconds(waitedMs, { compact: true });
    const what = outOfQuota ? "is out of quota." : `had no host for ${waited}. ${noHostReason(run, agent, hosts)}`;
    const ended = await endRun(tx, run, "failed", `It ${what}`);
    if (ended) await giveUp(tx, { ...ended, delivered: ended.undelivered }, what);
    return true;
  }
  if (waitedMs >= NO_HOST_NOTICE_MS && !tx.bot.connectors.find(run.thread)?.status) {
    const text = `${code(run.agent)} cannot start yet. ${noHostReason(run, agent, hosts)}`;
    await noticeWait(tx, run, text, { key: `no host for ${run.id}` });
  }
  return false;
}
