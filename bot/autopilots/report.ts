import type { ThreadSnapshot } from "../../connectors/events.ts";
import { localThread } from "../../connectors/local/local-threads.ts";
import { isChannel } from "../../core/config/autopilot.ts";
import { UserError } from "../../core/errors.ts";
import type { Sql } from "../../queue/sql.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { askAlsoAt } from "../control/approvals.ts";
import { involveThread } from "../mirror/backfill.ts";
import { type Comment, insertComment } from "../mirror/comments.ts";
import { lockThread, lockThreadIfAny, newThread, saveThread, type Thread } from "../mirror/threads.ts";
import { postsOf, queuePosts, withButtons } from "../outbox/say.ts";
import { type Firing, loadFiring, lockFiring } from "./firings.ts";
import { titleOf } from "./setting.ts";
import { failForGood, failureKey } from "./settle.ts";
import { waitKeyPrefix } from "./waits.ts";

/** Carries what a firing's agents said, and what they wait for, to its `report_to`. With nothing said, that place sees nothing. */
export async function reportFiring(bot: Bot, id: string): Promise<void> {
  const firing = await loadFiring(bot.db.sql, id);
  const place = firing.report ?? firing.config.report_to;
  if (!place || place === "local") return;
  const working = firing.ended_at === null;
  const [first] = await unreported(bot.db.sql, firing, working);
  if (!first) return;
  await failForGood(bot, id, async () => {
    const opened = !firing.report && isChannel(place) ? await openInChannel(bot, firing, place, first) : undefined;
    if (!opened && !place.startsWith("local:")) await involveThread(bot, place);
    await inTransaction(bot, async (tx) => {
      const current = await lockFiring(tx, id);
      const thread = await reportThread(tx, current, opened ?? localThread(place));
      await tx.sql`update firings set report = ${thread.ref} where id = ${id}`;
      for (const comment of await unreported(tx.sql, { ...current, report: thread.ref }, working)) {
        const copy = await insertComment(tx, thread.ref, { ...comment, key: `copy of ${comment.id}`, reply_to: null });
        const alreadyPosted = opened && comment.id === first.id ? 1 : 0;
        const buttons = await askAlsoAt(tx, comment, copy);
        queuePosts(tx, copy, withButtons(postsOf(tx, copy).slice(alreadyPosted), buttons));
      }
      if (working) return;
      // A question is answered where it is read, and the reports that wait for it must be there too.
      await tx.sql`
        update wakes set thread = ${thread.ref} where thread = ${current.thread} and state in ('asked', 'joined')`;
    });
  });
}

/**
 * While it is `working`, only Crewline's notices. A squad's own traffic is never part of the report: the leader's
 * delegations, and any answer but a question.
 */
function unreported(sql: Sql, firing: Firing, working: boolean): Promise<Comment[]> {
  return sql<Comment>`
    select comments.* from comments left join runs on runs.id = comments.run
    where comments.thread = any(array(select thread from wakes where request = ${firing.request}) || ${firing.thread}::text)
      and (key = ${failureKey(firing)} or starts_with(key, ${waitKeyPrefix(firing)}) or (
        ${!working} and comments.thread = ${firing.thread} and author_kind = 'agent' and exists (
          select from wakes where request = ${firing.request} and (
            (wakes.run = runs.id and delegators = '[]' and (runs.squad is null or addressed is null))
            or (by_run = runs.id and wakes.state = 'asked' and (runs.squad is null or addressed is null
              or comments.id = (select max(id) from comments said where said.run = runs.id and author_kind = 'agent'
                and said.thread = comments.thread)))))))
      and not exists (select from comments copy where copy.thread = ${firing.report} and copy.key = 'copy of ' || comments.id)
    order by comments.id`;
}

/** The report's first post is the message that opens its thread. */
async function openInChannel(bot: Bot, firing: Firing, channel: string, first: Comment): Promise<ThreadSnapshot> {
  const connector = bot.connectors.ready(channel);
  const [content] = postsOf({ bot, config: bot.config.current }, { ...first, thread: channel });
  if (!connector.openThread || !content) throw new UserError(`Threads cannot be opened in ${channel}.`);
  return connector.openThread(channel, titleOf(firing), {
    ...content,
    key: firing.id,
    kind: content.agent ? "reply" : "notice",
    createdAt: first.created_at.toISOString(),
  });
}

/** In a thread opened for the report, whoever addresses the bot reaches the session that wrote it; talk wakes nobody. */
async function reportThread(tx: Tx, firing: Firing, snapshot: ThreadSnapshot): Promise<Thread> {
  const stored = await lockThreadIfAny(tx, snapshot.ref);
  if (stored) return stored;
  const { queue_key, assignee, project, request } = await lockThread(tx, firing.thread ?? "");
  const linked = snapshot.source === "local" ? {} : { queue_key, assignee, project, request, muted: true };
  return saveThread(tx, newThread(snapshot, { ...linked, involved: true, trusted: true }));
}
