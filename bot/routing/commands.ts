import type { RoutedView } from "../../core/protocol/api.ts";
import type { Run } from "../../queue/rows.ts";
import { only } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { applyVerdict, readVerdict } from "../control/verdicts.ts";
import { loadCapacity, waitingReason } from "../hosts/capacity.ts";
import type { Comment } from "../mirror/comments.ts";
import { saveThread, type Thread } from "../mirror/threads.ts";
import { agentFor, code, resolveName, unknownName } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { defaultAgentOf } from "../projects.ts";
import { rerun } from "../runs/rerun.ts";
import { STOP_ACTION } from "../runs/status.ts";
import { stopWork } from "../runs/stop.ts";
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
  if (command.name && !resolveName(tx.config, command.name)) return answer(unknownName(tx.config, command.name));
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
  const verdict = readVerdict(action, tx.config);
  if (verdict) await applyVerdict(tx, thread, verdict, speaker);
  const [verb, agent] = action.split(" ");
  if (verb !== STOP_ACTION) return;
  await notice(tx, thread, await stop(tx, thread, speaker, agent));
  recordDecision(tx, thread, { author: speaker.name }, "Stop was pressed.");
}

async function stop(tx: Tx, thread: Thread, speaker: Speaker, agent?: string): Promise<string> {
  const later = await outsideQueue(tx, thread, agent);
  const unset = later.length > 0 ? `Cancelled ${later.map(({ what }) => what).join(" and ")}.` : "";
  const stopped = await stopWork(tx, thread, agent, `Stopped by ${speaker.name}.`);
  if (stopped.length === 0) return unset || "Nothing is running or waiting here.";
  const agents = [...new Set(stopped.map((run) => code(run.agent)))].join(", ");
  return `Stopped ${counted(stopped.length, "run")}: ${agents}. ${unset}`.trim();
}

/** In words, the work here that has no run yet, and what it waits for. */
async function outsideQueue(tx: Tx, { ref }: Thread, agent?: string): Promise<{ what: string; until: string }[]> {
  const { wakeups, held, issues } = only(
    await tx.sql<{ wakeups: number; held: number; issues: number }>`
      select count(*) filter (where kind = 'wakeup') as wakeups, count(distinct agent) filter (where kind = 'held') as held,
        count(*) filter (where kind = 'issue') as issues
      from (
        select 'wakeup' as kind, agent from wakeups where thread = ${ref} and state = 'waiting'
        union all select 'held', agent from wakes where thread = ${ref} and state = 'held'
        union all select 'issue', agent from quick_creates where thread = ${ref} and state = 'waiting'
      ) work where agent = coalesce(${agent}, agent)`,
  );
  const kinds = [
    [wakeups, "wakeup", "set for later."],
    [held, "held run", "past the request's limit. Comment here to let the work go on."],
    [issues, "new issue", "still to be written."],
  ] as const;
  return kinds.flatMap(([count, noun, until]) => (count > 0 ? { what: counted(count, noun), until } : []));
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

async function status(tx: Tx, thread: Thread, agent?: string): Promise<string> {
  const runs = await tx.sql<Run>`
    select * from runs where id = any(array(
        select id from runs where thread = any(array(select ref from threads where queue_key = ${thread.ref}) || ${thread.ref}::text)
        union select coalesce(run, by_run) from wakes where thread = ${thread.ref} and state in ('owed', 'asked')))
      and (ended_at is null or waiting is not null) and agent = coalesce(${agent}, agent)
    order by position`;
  const capacity = await loadCapacity(tx.sql);
  const lines = runs.map((run) => `- ${code(run.agent)}: ${waitingReason(run, capacity, tx.config) ?? "Working."}`);
  for (const { what, until } of await outsideQueue(tx, thread, agent)) lines.push(`- ${what} ${until}`);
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
