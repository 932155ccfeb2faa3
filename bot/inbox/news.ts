import { mentionedInProse } from "../../core/prose-mentions.ts";
import { platformOf } from "../../core/refs.ts";
import { isClosed } from "../../core/words.ts";
import type { Tx } from "../bot.ts";
import type { Actor } from "../issues/assignment.ts";
import type { Comment } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { accountOn, everyIdOf } from "../people.ts";
import { loadRequest } from "../routing/requests.ts";
import type { Ended } from "../runs/end.ts";
import { addInboxItem, pingOn, settleInboxItem } from "./items.ts";

const MAX_MENTIONED = 50;

/** The comment's own post pings them. */
export async function fileMentions(tx: Tx, thread: Thread, { body, author_name }: Comment): Promise<void> {
  const people = mentionedInProse(body, "member").map((name) => accountOn(tx.config, name, platformOf(thread.ref)));
  for (const person of [...new Set(people)].slice(0, MAX_MENTIONED)) {
    await addInboxItem(tx, thread, { person, kind: "mention", text: `${author_name}: ${body}`, pinged: true });
  }
}

/** Posts a run's final failure. It pings the originator, unless a leader is woken to deal with it. */
export async function tellFinalFailure(tx: Tx, { run, thread, delivered }: Ended, text: string): Promise<Comment> {
  const newest = delivered.at(-1);
  const place = { replyTo: newest?.comment, run: run.id };
  if (!newest || newest.delegators.length > 0) return notice(tx, thread, text, place);
  const { request } = newest;
  const person = (await loadRequest(tx.sql, request)).originator.id;
  await addInboxItem(tx, thread, { person, kind: "failure", text, key: `failure ${request}`, request, pinged: true });
  return notice(tx, thread, text + pingOn(tx, thread.ref, person), place);
}

/** Asks whoever gave an issue to an agent to review it, and clears what a change of state makes stale. */
export async function fileStateChange(tx: Tx, thread: Thread, actor?: Actor): Promise<void> {
  const key = `review ${thread.ref}`;
  if (isClosed(thread.state)) {
    await tx.sql`
      update inbox set settled_at = now()
      where thread = ${thread.ref} and kind in ('review', 'failure') and settled_at is null`;
  } else if (thread.state !== "in_review") await settleInboxItem(tx, key);
  // A move on the tracker may be their own, and an agent's sub-issue is that agent's to review.
  else if (actor && thread.request && !(thread.parent && thread.created_by_run)) {
    const { id: request, originator } = await loadRequest(tx.sql, thread.request);
    const byPerson = !actor.byRun && actor.author === actor.request.originator.name;
    const by = byPerson ? actor.request.originator.id : undefined;
    const text = `${code(thread.ref)} is ready for review.`;
    await addInboxItem(tx, thread, { person: originator.id, kind: "review", text, key, by, request });
  }
}

/** Someone who writes in a thread has seen what it had to tell them. */
export function settleSeen(tx: Tx, { thread, author_id }: Comment): void {
  tx.write`
    update inbox set settled_at = now()
    where thread = ${thread} and kind in ('mention', 'failure') and settled_at is null
      and lower(person) = any(${everyIdOf(tx.config, author_id)}::text[])`;
}
