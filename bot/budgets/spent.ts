import type { Budget } from "../../core/config/budgets.ts";
import type { Deferral } from "../../queue/claim.ts";
import { updateJob } from "../../queue/jobs.ts";
import type { Run } from "../../queue/rows.ts";
import { noticeWait } from "../autopilots/waits.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { lockThread } from "../mirror/threads.ts";
import { code, own } from "../names.ts";

/** A request's budget does not come back by itself. */
const UNTIL_RELEASED_MS = 1000 * 86_400_000;

type Spent = Record<Budget["unit"], number>;

interface Candidate extends Run {
  charged_to: string;
  counted_from: string;
  by_request: Spent;
  by_agent: Spent;
  by_workspace: Spent;
}

interface OverBudget extends Deferral {
  /** The same for as long as the same budget stays spent, so that a thread is told once. */
  key: string;
  /** Set when it is the request's own budget that is spent. */
  request?: string;
}

/** Of the runs that are about to be claimed, those with a spent budget. Their threads are told. */
export async function screenBudgets(tx: Tx, jobs: string[]): Promise<Deferral[]> {
  const deferred = await findOverBudget(tx, jobs);
  await noteOverBudget(tx, deferred);
  return deferred;
}

/** Runs in progress count as far as they have got. */
async function findOverBudget(tx: Tx, jobs: string[]): Promise<OverBudget[]> {
  const { budgets, agents } = tx.config;
  if (!budgets.per_day && !budgets.per_request && !Object.values(agents).some((agent) => agent.daily_budget)) return [];
  const today = new Date(new Date().setUTCHours(0, 0, 0, 0));
  const candidates = await tx.sql<Candidate>`
    with spending as not materialized (
      select agent, request, started_at, coalesce(cost_usd, 0) as dollars,
        input_tokens + output_tokens + cache_read_tokens + cache_write_tokens as tokens
      from runs
    ), today as (
      select agent, sum(dollars) as dollars, sum(tokens) as tokens from spending where started_at >= ${today} group by agent
    )
    select runs.*, requests.id as charged_to, counted_from::text,
      (select jsonb_build_object('dollars', sum(dollars), 'tokens', sum(tokens)) from spending
        where request = requests.id and started_at >= counted_from) as by_request,
      (select jsonb_build_object('dollars', sum(dollars), 'tokens', sum(tokens)) from today where agent = runs.agent) as by_agent,
      (select jsonb_build_object('dollars', sum(dollars), 'tokens', sum(tokens)) from today) as by_workspace
    from runs join requests on requests.id = (
      select request from wakes where run = runs.id and state = 'owed' order by created_at desc, id desc limit 1)
    where job = any(${jobs}::uuid[])`;

  return candidates.flatMap((run): OverBudget[] => {
    const daily = (whose: string, budget: Budget): OverBudget[] => {
      const reason = `${whose} daily budget of ${formatBudget(budget)} is spent. It waits until 00:00 UTC, or a higher budget.`;
      return [{ run, reason, until: new Date(today.getTime() + 86_400_000), key: `${today.getTime()} ${reason}` }];
    };
    const agentBudget = own(agents, run.agent)?.daily_budget;
    if (isSpent(agentBudget, run.by_agent)) return daily("Its", agentBudget);
    if (isSpent(budgets.per_day, run.by_workspace)) return daily("The workspace's", budgets.per_day);
    if (!isSpent(budgets.per_request, run.by_request)) return [];
    const reason = `This request's budget of ${formatBudget(budgets.per_request)} is spent. Comment here to let it go on.`;
    const until = new Date(Date.now() + UNTIL_RELEASED_MS);
    return [{ run, reason, until, key: `${run.charged_to} ${run.counted_from}`, request: run.charged_to }];
  });
}

/** Marks deferred runs in the claim's transaction; their threads are told after it, under their own locks. */
async function noteOverBudget(tx: Tx, deferred: OverBudget[]): Promise<void> {
  for (const { run, reason, key, request } of deferred) {
    await tx.sql`update runs set over_budget = true where id = ${run.id}`;
    tx.afterCommit(() => {
      inTransaction(tx.bot, async (next) => {
        await lockThread(next, run.thread);
        if (request) await next.sql`update requests set held = true where id = ${request}`;
        await noticeWait(next, run, `${code(run.agent)} cannot start yet. ${reason}`, {
          key: `budget ${run.id} ${key}`,
        });
      }).catch((error) =>
        tx.bot.log.warn(
          { err: error, run: run.id, thread: run.thread },
          "could not tell a thread that its budget is spent",
        ),
      );
    });
  }
}

/** Has runs that are over budget judged again at their next claim: all of them, or those of these requests. */
export async function reconsiderBudgets(tx: Tx, requests?: string[]): Promise<void> {
  const runs = await tx.sql<Run>`
    select * from runs where state = 'deferred' and over_budget
      and (${requests === undefined} or exists (select from wakes where run = runs.id and request = any(${requests}::uuid[])))`;
  for (const run of runs) {
    if (!(await updateJob(tx, run.job, { startAfter: 0 }))) continue;
    await tx.sql`
      update runs set state = 'queued', over_budget = false, start_after = null, defer_reason = null where id = ${run.id}`;
    tx.signal("work", run.agent);
  }
}

/** After a start or a reload, when a budget may have been raised. */
export function reconsiderAllBudgets(bot: Bot): Promise<void> {
  return inTransaction(bot, (tx) => reconsiderBudgets(tx)).catch((error) => {
    bot.log.warn({ err: error }, "could not reconsider the runs that are over budget");
  });
}

function isSpent(budget: Budget | undefined, spent: Spent): budget is Budget {
  return budget !== undefined && (spent[budget.unit] ?? 0) >= budget.amount;
}

function formatBudget({ unit, amount }: Budget): string {
  return unit === "dollars" ? `$${amount}` : `${amount.toLocaleString("en-US")} tokens`;
}
