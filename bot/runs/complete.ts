import type { WakeCause } from "../../core/words.ts";
import type { Run } from "../../queue/rows.ts";
import { json, only } from "../../queue/sql.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { askQuestion } from "../control/questions.ts";
import { askForAcceptance } from "../issues/acceptance.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { actingAs, commentAsAgent } from "../routing/agent-comment.ts";
import { reportToLeaders } from "../squads/reports.ts";
import { type Ended, endRuns, passOn } from "./end.ts";
import { reportFailure } from "./fail.ts";
import { closeStatus, tellOutcome } from "./status.ts";

/** Nobody waits for an answer to these. */
const UNASKED: WakeCause[] = ["report", "autopilot", "wakeup", "quick_create", "pull_closed"];

export interface Completion {
  run: string;
  host: string;
  text: string;
  question?: string;
}

/** Ends runs that succeeded, many to a transaction. One that has ended, or is another host's, is left alone. */
export async function completeRuns(bot: Bot, completions: Completion[]): Promise<void> {
  const byRun = new Map(completions.map((completion) => [completion.run, completion]));
  const found = await bot.db.sql<Run>`select * from runs where id = any(${[...byRun.keys()]}::uuid[])`;
  let waiting = found.filter((run) => !run.ended_at && run.host === byRun.get(run.id)?.host);
  while (waiting.length > 0) {
    // Runs in one thread end one after another: each must see whether the others are still at work.
    const runs = [...new Map(waiting.toReversed().map((run) => [run.queue_key, run])).values()];
    waiting = waiting.filter((run) => !runs.includes(run));
    await inTransaction(bot, async (tx) => {
      for (const ended of await endRuns(tx, runs, "completed")) {
        const completion = byRun.get(ended.run.id);
        if (completion) await conclude(tx, ended, completion);
      }
    });
  }
}

/** Posts a run's final text as the reply, and tells whoever waits for it. */
async function conclude(tx: Tx, ended: Ended, { text: finalText, question }: Completion): Promise<void> {
  const { run, thread, delivered, undelivered } = ended;
  await passOn(tx, ended, undelivered);
  const acting = await actingAs(tx, run, delivered);

  const text = tx.bot.redactor.redact(finalText).trim();
  const said = only(
    await tx.sql<{ latest: number | null; same: number | null }>`
      with seen as (
        update pairs set seen_comment = coalesce(${run.last_comment}, seen_comment), had_context = session is not null
        where queue_key = ${run.queue_key} and agent = ${run.agent}
      )
      select max(id) as latest, max(id) filter (where btrim(body, E' \n\r\t') = ${text}) as same
      from comments where run = ${run.id} and thread = ${thread.ref} and author_kind = 'agent'`,
  );
  const nothingAsked = delivered.every(({ cause }) => UNASKED.includes(cause));
  if (question) return askQuestion(tx, ended, acting, question, said.same === null ? text : "");
  const noAction =
    run.activity?.outcome === "no_action" || ((run.squad !== null || nothingAsked) && /^\W*no_action\W*$/i.test(text));
  const posts = text !== "" && !noAction && said.same === null;
  const reply = posts ? (await commentAsAgent(tx, thread, acting, text, { final: true })).comment.id : said.same;
  const silent = reply === null && said.latest === null;

  if (run.squad && !run.activity) {
    const activity = { outcome: silent ? "no_action" : "action", reason: "Inferred from its reply." };
    await tx.sql`update runs set activity = ${json(activity)} where id = ${run.id}`;
  }
  if (silent && run.activity?.outcome === "failed") {
    const failure = `${code(run.agent)} could not do this. ${run.activity.reason}`.trim();
    await closeStatus(tx, run, "Failed");
    return reportFailure(tx, ended, failure);
  }
  const noAnswer = `${code(run.agent)} ended with no ${silent ? "answer" : "further word"}.`;
  const delegated = acting.delegators.length > 0;
  if (silent && !noAction && !delegated && !nothingAsked)
    await tellOutcome(tx, ended, "Ended with no answer", noAnswer);
  else await closeStatus(tx, run, silent ? "Ended with no answer" : "Done");

  await askForAcceptance(tx, ended, acting, reply ?? said.latest);
  await reportToLeaders(
    tx,
    thread,
    { run, wakes: delivered, failed: false },
    async () => reply ?? (await notice(tx, thread, noAnswer, { replyTo: acting.replyTo, run: run.id })).id,
  );
}
