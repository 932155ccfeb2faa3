import type { RoutedView } from "../../core/protocol/api.ts";
import type { Run } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import { applyVerdict, readVerdict } from "../control/verdicts.ts";
import { loadCapacity, waitingReason } from "../hosts/capacity.ts";
import type { Comment } from "../mirror/comments.ts";
import { saveThread, type Thread } from "../mirror/threads.ts";
import { agentFor, code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { defaultAgentOf } from "../projects.ts";
import { stopWork } from "../runs/cancel.ts";
import { rerun } from "../runs/rerun.ts";
import { STOP_ACTION } from "../runs/status.ts";
import { waitingWakeups } from "../wakeups/records.ts";
import type { Command } from "./addressing.ts";
import { recordDecision } from "./dispatch.ts";
import type { Speaker } from "./person-comment.ts";

/** Answers a thread command at once, with no run. */
export async function runCommand(
  tx: Tx,
  thread: Thread,
  command: Command,
  comment: Comment,
  speaker: Speaker,
): Promise<RoutedView> {
  const agent = command.name && agentFor(tx.config, command.name).agent;
  const trigger = { author: speaker.name, comment: comment.id };
  const answer = async (text: string): Promise<RoutedView> => {
    await notice(tx, thread, text, { replyTo: comment.id });
    return recordDecision(tx, thread, trigger, `It is the command "${command.verb}".`);
  };
  switch (command.verb) {
    case "help":
      return answer(help(tx, thread));
    case "status":
      return answer(await status(tx, thread, agent));
    case "stop":
      return answer(await stop(tx, thread, speaker, agent));
    case "mute":
    case "unmute": {
      const { muted } = await saveThread(tx, { ...thread, muted: command.verb === "mute" });
      return answer(muted ? "Muted: agents here now answer only when addressed. `unmute` undoes this." : "Unmuted.");
    }
    case "rerun": {
      const [last] = await tx.sql<Run>`
        select * from runs where thread = ${thread.ref} and ended_at is not null and agent = coalesce(${agent}, agent)
        order by ended_at desc limit 1`;
      return last ? rerun(tx, last, speaker, comment) : answer("There is no finished run here to repeat.");
    }
  }
}

/** A button answers an approval or stops its agent. A platform's own stop signal stops the whole thread. */
export async function pressButton(tx: Tx, thread: Thread, action: string, speaker: Speaker): Promise<void> {
  const verdict = readVerdict(action);
  if (verdict) await applyVerdict(tx, thread, verdict, speaker);
  const [verb, agent] = action.split(" ");
  if (verb !== STOP_ACTION) return;
  await notice(tx, thread, await stop(tx, thread, speaker, agent));
  await recordDecision(tx, thread, { author: speaker.name }, "Stop was pressed.");
}

async function stop(tx: Tx, thread: Thread, speaker: Speaker, agent?: string): Promise<string> {
  const wakeups = await countWakeups(tx, thread, agent);
  const unset = wakeups ? `Cancelled ${wakeups}.` : "";
  const stopped = await stopWork(tx, thread, agent, `Stopped by ${speaker.name}.`);
  if (stopped.length === 0) return unset || "Nothing is running or waiting here.";
  const agents = [...new Set(stopped.map((run) => code(run.agent)))].join(", ");
  return `Stopped ${stopped.length} ${stopped.length === 1 ? "run" : "runs"}: ${agents}. ${unset}`.trim();
}

/** In words, unless there are none. */
async function countWakeups(tx: Tx, thread: Thread, agent?: string): Promise<string | undefined> {
  const { length } = (await waitingWakeups(tx.sql, thread.ref)).filter((wakeup) => !agent || wakeup.agent === agent);
  return length > 0 ? `${length} ${length === 1 ? "wakeup" : "wakeups"}` : undefined;
}

async function status(tx: Tx, thread: Thread, agent?: string): Promise<string> {
  const runs = await tx.sql<Run>`
    select * from runs where queue_key = ${thread.queue_key} and thread = ${thread.ref}
      and (ended_at is null or waiting is not null) and agent = coalesce(${agent}, agent)
    order by position`;
  const capacity = await loadCapacity(tx.sql);
  const lines = runs.map((run) => `- ${code(run.agent)}: ${waitingReason(run, capacity, tx.config) ?? "Working."}`);
  const wakeups = await countWakeups(tx, thread, agent);
  if (wakeups) lines.push(`- ${wakeups} set for later.`);
  return [
    lines.length > 0 ? lines.join("\n") : "Nothing is running or waiting here.",
    ...(thread.assignee ? [`Assigned to ${code(thread.assignee)}.`] : []),
    ...(thread.muted ? ["This thread is muted."] : []),
  ].join("\n\n");
}

function help(tx: Tx, thread: Thread): string {
  const byDefault = defaultAgentOf(tx.bot, thread);
  const line = (name: string, about: string): string =>
    `- ${code(name)}${name === byDefault ? " (default)" : ""}${about && `: ${about}`}`;
  return [
    "Mention me, then a name and a colon, then what you need.",
    [
      ...Object.entries(tx.config.agents).map(([name, agent]) => line(name, agent.description)),
      ...Object.entries(tx.config.squads).map(([name, squad]) => line(name, `a squad led by ${code(squad.leader)}`)),
    ].join("\n"),
    "Commands: `status`, `stop` and `rerun` (each takes an optional name), `mute`, `unmute` and `help`. " +
      "A comment that starts with `note:` wakes nobody, and one that starts with `new:` becomes an issue.",
  ].join("\n\n");
}
