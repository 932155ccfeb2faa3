import type { PlatformComment, ThreadSnapshot } from "../../connectors/events.ts";
import { isPermanent } from "../../connectors/platform-error.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { Sql } from "../../queue/sql.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { fromPlatform, insertComments, type NewComment } from "./comments.ts";
import { mirrorSnapshot, type Sighting } from "./snapshots.ts";
import { findThread, lockThreadIfAny, noSuchThread, type Thread } from "./threads.ts";

export type History = (NewComment & { repliesTo?: string })[];

/** Whether a comment is one of Crewline's own posts. A key can be pasted, and a token's owner is also a person. */
export async function isEcho(sql: Sql, { author, postKey }: PlatformComment): Promise<boolean> {
  if (!author.own) return false;
  if (author.bot) return true;
  if (!postKey || !/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(postKey)) return false;
  return (await sql`select from posts where key = ${postKey}`).length > 0;
}

export async function sight(bot: Bot, snapshot: ThreadSnapshot): Promise<Sighting> {
  const { author, source, kind } = snapshot;
  // A chat thread's title is the start of its first message, which may be anyone's.
  if (!author) return { snapshot, authorTrusted: kind === "chat" && snapshot.direct };
  return { snapshot, authorTrusted: author.own || (await bot.access(author, source)).trusted };
}

/** A thread's comments, with each author's trust. A history that the platform will never give counts as empty. */
export async function readHistory(
  bot: Bot,
  { ref, source }: Pick<ThreadSnapshot, "ref" | "source">,
  given?: PlatformComment[],
): Promise<History> {
  const comments =
    given ??
    (await bot.connectors
      .ready(ref)
      .readComments(ref)
      .catch((error) => {
        if (!isPermanent(error)) throw error;
        bot.log.warn({ thread: ref }, `The thread's earlier comments cannot be read: ${error.message}`);
        return [];
      }));
  const history: History = [];
  for (const comment of comments) {
    if (await isEcho(bot.db.sql, comment)) continue;
    history.push({ ...fromPlatform(comment, await bot.access(comment.author, source)), repliesTo: comment.replyTo });
  }
  return history;
}

/** Stores what was said before an agent was brought in. */
export async function storeHistory(tx: Tx, thread: ThreadRef, history: History): Promise<void> {
  if (history.length === 0) return;
  await insertComments(
    tx,
    thread,
    history.map((comment) => ({ ...comment, routed: false })),
  );
  const replies = history.filter((comment) => comment.repliesTo);
  if (replies.length === 0) return;
  await tx.sql`
    update comments set reply_to = parent.id
    from unnest(${replies.map((reply) => reply.external_id)}::text[], ${replies.map((reply) => reply.repliesTo)}::text[])
      as link(reply, parent) join comments parent on parent.thread = ${thread} and parent.external_id = link.parent
    where comments.thread = ${thread} and comments.external_id = link.reply`;
}

/** Mirrors a thread, with its comments, for something that was not one of its own events. */
export async function involveThread(bot: Bot, ref: ThreadRef): Promise<Thread> {
  const stored = await findThread(bot.db.sql, ref);
  if (stored?.involved) return stored;
  if (ref.startsWith("local:")) throw noSuchThread(ref);
  const sighting = await sight(bot, await bot.connectors.ready(ref).readThread(ref));
  const history = await readHistory(bot, sighting.snapshot);
  return inTransaction(bot, async (tx) => {
    const current = await lockThreadIfAny(tx, ref);
    if (current?.involved) return current;
    const thread = await mirrorSnapshot(tx, current, sighting, { involved: true });
    await storeHistory(tx, ref, history);
    return thread;
  });
}
