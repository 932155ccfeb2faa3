import type { Failure } from "../../core/protocol/run-events.ts";
import type { Run } from "../../queue/rows.ts";
import { json } from "../../queue/sql.ts";
import { noticeWait } from "../autopilots/waits.ts";
import type { Tx } from "../bot.ts";
import { accountOf, waitingForQuota } from "../hosts/capacity.ts";
import { tellFinalFailure } from "../inbox/news.ts";
import { reportFailureToParent } from "../issues/parent.ts";
import { code, own } from "../names.ts";
import { reportToLeaders } from "../squads/reports.ts";
import { type Ended, endRun, passOn } from "./end.ts";
import { handToFallback } from "./fallback.ts";
import { closeStatus } from "./status.ts";

const MAX_ATTEMPTS = 3;
/** For a provider that does not say when its quota resets. */
const QUOTA_WAIT_MS = 30 * 60_000;

const RETRIED: Failure["kind"][] = [
  "host_offline",
  "daemon_restarted",
  "preparation_timeout",
  "stalled",
  "provider_unavailable",
];
const RETIRES_SESSION: Failure["kind"][] = ["overflow", "iteration_limit", "stalled", "history_rejected"];

/** Ends a run that failed, and gives its wakes to a retry or a fallback, or else tells whoever waits for it. */
export async function failRun(tx: Tx, failing: Run, failure: Failure, resumed = false): Promise<void> {
  const ended = await endRun(tx, failing, "failed", failure.message);
  if (!ended) return;
  const { run, delivered, undelivered } = ended;
  if (RETIRES_SESSION.includes(failure.kind)) {
    await tx.sql`update pairs set session = null where queue_key = ${run.queue_key} and agent = ${run.agent}`;
  }
  if (failure.kind === "quota") return waitForQuota(tx, ended, failure);

  const retried = RETRIED.includes(failure.kind) || (failure.kind === "overflow" && resumed);
  if (retried && run.attempt < MAX_ATTEMPTS) {
    const attempt = run.attempt + 1;
    const until = new Date(Date.now() + tx.config.limits.retry_backoff * 2 ** (run.attempt - 1));
    const reason = `Waiting to try again (attempt ${attempt} of ${MAX_ATTEMPTS}).`;
    const defer = failure.kind === "provider_unavailable" ? { until, reason } : undefined;
    await passOn(tx, ended, [...delivered, ...undelivered], { attempt, defer });
    return closeStatus(tx, run, "Interrupted; it will be tried again");
  }
  await passOn(tx, ended, undelivered);
  await giveUp(tx, ended, `failed${run.attempt > 1 ? ` after ${run.attempt} attempts` : ""}: ${failure.message}`);
}

/** Nothing more will be tried by this agent. `what` continues a sentence that starts with its name. */
export async function giveUp(tx: Tx, ended: Ended, what: string): Promise<void> {
  const { run, delivered } = ended;
  await closeStatus(tx, run, "Failed");
  if (run.squad)
    await tx.sql`update runs set activity = ${json({ outcome: "failed", reason: run.error })} where id = ${run.id}`;
  if (await handToFallback(tx, ended, delivered, what)) return;
  await reportFailure(tx, ended, `${code(run.agent)} ${what}`);
}

/** Tells the thread, and the person, leader or parent that waits for the run. */
export async function reportFailure(tx: Tx, ended: Ended, text: string): Promise<void> {
  const { run, thread, delivered } = ended;
  const told = await tellFinalFailure(tx, ended, text);
  await reportToLeaders(tx, thread, { run, wakes: delivered, failed: true }, async () => told.id);
  await reportFailureToParent(tx, ended, text);
}

/** A claim that never reached its daemon costs no attempt. */
export async function requeueUnreceived(tx: Tx, run: Run): Promise<void> {
  const ended = await endRun(tx, run, "cancelled", "Its host never started it, so it was queued again.");
  if (!ended) return;
  await passOn(tx, ended, [...ended.delivered, ...ended.undelivered], { attempt: run.attempt, fresh: run.fresh });
  await closeStatus(tx, ended.run, "Queued again");
}

async function waitForQuota(tx: Tx, ended: Ended, failure: Failure): Promise<void> {
  const { run } = ended;
  const wakes = [...ended.delivered, ...ended.undelivered];
  const until = new Date(
    Math.max(failure.resetsAt ?? Date.now() + QUOTA_WAIT_MS, Date.now() + tx.config.limits.retry_backoff),
  );
  const agent = own(tx.config.agents, run.agent);
  if (agent) {
    await tx.sql`
      insert into quota_holds values (${run.host}, ${accountOf(agent)}, ${until})
      on conflict (host, account) do update set until = excluded.until`;
  }
  await closeStatus(tx, run, "Out of quota");
  const what = `is out of quota: ${failure.message}`;
  if (await handToFallback(tx, ended, wakes, what)) return;
  const reason = waitingForQuota(until);
  await passOn(tx, ended, wakes, { attempt: run.attempt, defer: { until, reason } });
  await noticeWait(tx, run, `${code(run.agent)} ${what}\n\n${reason}`, {
    key: `quota ${run.id}`,
    replyTo: ended.delivered.at(-1)?.comment,
    run: run.id,
  });
}
