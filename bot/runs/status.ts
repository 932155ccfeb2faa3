import prettyMilliseconds from "pretty-ms";
import type { Run } from "../../queue/rows.ts";
import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { agentLook, notice, type PostContent } from "../outbox/say.ts";
import type { Ended } from "./end.ts";

export const STOP_ACTION = "stop";

/** Shows what an unfinished run is doing, in its one status message. */
export async function showStatus(tx: Tx, run: Run, waiting: string | undefined): Promise<void> {
  const minutes = Math.floor(elapsedMs(run) / 60_000);
  const progress = [
    "Working…",
    ...(minutes > 0 ? [`${minutes} min`] : []),
    ...(run.tool_calls > 0 ? [`${run.tool_calls} tool ${run.tool_calls === 1 ? "call" : "calls"}`] : []),
  ];
  const buttons = [{ label: "Stop", action: `${STOP_ACTION} ${run.agent}` }];
  await writeStatus(tx, run, waiting ?? progress.join(" · "), { buttons, create: true });
}

/** The last edit of a run's status message, if it has one: outcome, time and cost. */
export function closeStatus(tx: Tx, run: Run, outcome: string, create = false): Promise<void> {
  const time = run.started_at ? [prettyMilliseconds(Math.max(elapsedMs(run), 1000), { secondsDecimalDigits: 0 })] : [];
  const tokens = run.input_tokens + run.output_tokens + run.cache_read_tokens + run.cache_write_tokens;
  const tokenCount = tokens > 0 ? [`${tokens.toLocaleString("en-US")} tokens`] : [];
  const cost = run.cost_usd === null ? tokenCount : [`$${run.cost_usd.toFixed(run.cost_usd < 0.1 ? 3 : 2)}`];
  return writeStatus(tx, run, [outcome, ...time, ...cost].join(" · "), { create });
}

/** For an ending that no reply shows: in the status where the thread has those, and else as a notice. */
export async function tellOutcome(
  tx: Tx,
  { run, thread, delivered }: Ended,
  outcome: string,
  sentence: string,
): Promise<void> {
  if (tx.bot.connectors.find(thread.ref)?.status) await closeStatus(tx, run, outcome, true);
  else await notice(tx, thread, sentence, { replyTo: delivered.at(-1)?.comment, run: run.id });
}

async function writeStatus(
  tx: Tx,
  run: Run,
  line: string,
  { buttons, create }: { buttons?: PostContent["buttons"]; create: boolean },
): Promise<void> {
  const connector = tx.bot.connectors.find(run.thread);
  if (!connector?.status) return;
  const [text = ""] = connector.format(tx.bot.redactor.redact(line));
  const content: PostContent = { text, agent: agentLook(tx, run.agent), buttons };
  const lane = `status ${run.id}`;
  // The last line skips the pause between edits, and is tried even if the platform refused earlier ones.
  const isLast = !buttons;
  const changed = await tx.sql`
    insert into posts (thread, lane, kind, content, run, reply_to)
    select ${run.thread}, ${lane}, 'status', ${json(content)}, ${run.id},
      (select max(comment) from wakes where run = ${run.id} and thread = ${run.thread})
    where ${create} or exists (select from posts where run = ${run.id} and kind = 'status')
    on conflict (run) where kind = 'status' do update
      set content = excluded.content, revision = posts.revision + 1, state = 'pending',
        not_before = case when ${isLast} and posts.attempts = 0 then now() else posts.not_before end
      where posts.content <> excluded.content and (posts.state <> 'refused' or ${isLast})
    returning id`;
  if (changed.length > 0) tx.afterCommit(() => tx.bot.outbox.kick(lane));
}

function elapsedMs({ started_at, ended_at }: Run): number {
  return started_at ? (ended_at ?? new Date()).getTime() - started_at.getTime() : 0;
}
