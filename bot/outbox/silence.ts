import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import type { Thread } from "../mirror/threads.ts";

/** Says why nothing follows, on a platform that would otherwise show the bot as not responding. */
export async function explainSilence(tx: Tx, { ref }: Thread, text: string, comment?: number): Promise<void> {
  if (!tx.bot.connectors.find(ref)?.explainSilence) return;
  // Behind the thread's notices, since one of those may have been answer enough.
  await tx.sql`
    insert into posts (thread, lane, kind, content, reply_to) values (${ref}, ${ref}, 'reaction', ${json({ text })}, ${comment})`;
  tx.afterCommit(() => tx.bot.outbox.kick(ref));
}
