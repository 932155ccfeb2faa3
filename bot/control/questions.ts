import { mentionLink } from "../../core/mention-links.ts";
import type { RoutedView } from "../../core/protocol/api.ts";
import { insertWakes } from "../../queue/enqueue.ts";
import type { Run, StoredWake, Wake } from "../../queue/rows.ts";
import { announceQuestion } from "../autopilots/waits.ts";
import type { Tx } from "../bot.ts";
import { addInboxItem, settleInboxItem } from "../inbox/items.ts";
import type { Comment } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import type { Addressing } from "../routing/addressing.ts";
import { type Acting, commentAsAgent } from "../routing/agent-comment.ts";
import { dispatchComment, routeOf, type Speaker } from "../routing/person-comment.ts";
import type { Ended } from "../runs/end.ts";
import { closeStatus } from "../runs/status.ts";
import { setTimer } from "../timers/timers.ts";

/** A run's role and one chain of its delegators, kept until its question is answered. */
type Asked = StoredWake & { by_run: string; question: number };

/**
 * Posts the question that a run ended with, followed by its final text. The run's work stays open, as `asked` wakes,
 * so whoever delegated it goes on waiting, though not for ever.
 */
export async function askQuestion(tx: Tx, ended: Ended, acting: Acting, question: string, text: string): Promise<void> {
  const { run, thread, delivered } = ended;
  const { id: request, originator } = acting.request;
  const ping = mentionLink("member", originator.id, originator.name);
  const said = text.includes(question) ? [text] : [question, text].filter(Boolean);
  await commentAsAgent(tx, thread, acting, [`A question for ${ping}:`, ...said].join("\n\n"), { final: true });

  const chains = new Map(delivered.map(({ delegators }) => [delegators.at(-1)?.comment, delegators]));
  if (chains.size > 1) chains.delete(undefined);
  const open = { thread: thread.ref, agent: run.agent, squad: run.squad, comment: null, request, by_run: run.id };
  const wakes = [...chains.values()].map((delegators): Wake => ({ ...open, cause: "reply", delegators }));
  insertWakes(tx, wakes, { state: "asked" });
  if (thread.parent || acting.delegators.length > 0)
    await setTimer(tx, "expire question", run.id, new Date(Date.now() + tx.config.limits.question));

  const waiting = `Waiting for an answer from ${code(originator.name)}`;
  await tx.sql`update runs set waiting = ${`${waiting}.`} where id = ${run.id}`;
  await closeStatus(tx, run, waiting, true);
  // The ping is part of the question, and no item of its own in the inbox.
  await tx.sql`
    update inbox set settled_at = now()
    where thread = ${thread.ref} and kind = 'mention' and settled_at is null and created_at >= now()`;
  const item = { person: originator.id, text: tx.bot.redactor.redact(question), key: inboxKey(run.id), request };
  await addInboxItem(tx, thread, { ...item, kind: "question", pinged: true });
  await announceQuestion(tx, run);
}

/** Routes a trusted person's comment as the answer to the thread's open questions. Gives nothing if it is none. */
export async function routeAnswer(
  tx: Tx,
  thread: Thread,
  comment: Comment,
  speaker: Speaker,
  addressing: Addressing,
): Promise<RoutedView | undefined> {
  const names = addressing.names.length + addressing.unknown.length > 0;
  if (speaker.bot || addressing.note || (addressing.people && !addressing.bot && !names)) return undefined;
  const open = await tx.sql<Asked>`
    select *, (select max(id) from comments where comments.run = by_run and author_kind = 'agent') as question
    from wakes where thread = ${thread.ref} and state = 'asked' and agent = any(${Object.keys(tx.config.agents)}::text[])
    order by id`;
  if (open.length === 0) return undefined;

  const named = names ? await routeOf(tx, thread, comment, addressing) : undefined;
  const meant = named?.targets ?? open.filter(({ question }) => question === comment.reply_to);
  const answered = named || meant.length > 0 ? open.filter((asked) => meant.some(isFor(asked.agent))) : open;
  if (answered.length === 0) return undefined;
  const routed = await dispatchComment(tx, thread, comment, speaker, {
    reason: "It answers a question.",
    blocked: named?.blocked ?? [],
    targets: [
      ...answered.map(({ agent, squad, cause, delegators }) => ({ agent, squad, cause, delegators })),
      // Naming its squad also makes the agent that asked a leader.
      ...(named?.targets ?? []).filter(
        ({ agent, squad }) => !answered.some((asked) => asked.agent === agent && (asked.squad || !squad)),
      ),
    ],
  });

  // Someone who may not use the agent leaves its question open.
  const woken = routed.targets.filter(({ outcome }) => outcome !== "blocked");
  for (const asked of answered.filter(({ agent }) => woken.some(isFor(agent)))) {
    await closeQuestion(tx, asked.by_run, `Asked, and ${code(speaker.name)} answered`);
    await tx.sql`
      update requests set stand_ins = requests.stand_ins || earlier.stand_ins,
        quick_create = coalesce(earlier.quick_create, (select request from quick_creates where request = earlier.id))
      from requests earlier where requests.id = ${routed.request} and earlier.id = ${asked.request}`;
  }
  return routed;
}

/** Ends the wait for an answer to a run's question, if it has one. */
export async function closeQuestion(tx: Tx, id: string, outcome: string): Promise<Run | undefined> {
  const [run] = await tx.sql<Run>`
    with dropped as (update wakes set state = 'dropped' where by_run = ${id} and state = 'asked')
    update runs set waiting = null where id = ${id} and ended_at is not null and waiting is not null returning *`;
  if (!run) return undefined;
  await closeStatus(tx, run, outcome);
  await settleInboxItem(tx, inboxKey(id));
  tx.signal("thread", run.thread);
  return run;
}

function isFor(agent: string): (target: { agent: string }) => boolean {
  return (target) => target.agent === agent;
}

function inboxKey(run: string): string {
  return `question ${run}`;
}
