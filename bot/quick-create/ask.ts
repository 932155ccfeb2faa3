import { BOT_MENTION } from "../../core/mention-links.ts";
import type { RoutedView } from "../../core/protocol/api.ts";
import type { QuickCreateView } from "../../core/protocol/automation-api.ts";
import type { Tx } from "../bot.ts";
import type { Comment } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { agentFor } from "../names.ts";
import { acknowledge, notice } from "../outbox/say.ts";
import { dispatch, recordDecision } from "../routing/dispatch.ts";
import type { Speaker } from "../routing/person-comment.ts";
import { beginRequest, refusalOf } from "../routing/requests.ts";
import { noDefaultAgent } from "../routing/route.ts";
import { setTimer } from "../timers/timers.ts";

/** `migrations/` says what each column means. */
export interface QuickCreate extends Omit<QuickCreateView, "id"> {
  request: string;
  comment: number;
  about: number | null;
  words: string;
}

const REASON = "It asks for a new issue.";

/** What follows `new:` where a comment to the bot starts with it. Without the colon, "new tests fail" would count. */
export function wordsForIssue(body: string, { direct }: Thread): string | undefined {
  const text = body.trimStart();
  const addressed = text.startsWith(BOT_MENTION);
  if (!addressed && !direct) return undefined;
  const rest = addressed ? text.slice(BOT_MENTION.length) : text;
  return /^[\s,:]*(?:@crewline[\s,:]+)?(?:new\s*:|\/new(?!\S))(.*)$/is.exec(rest)?.[1]?.trim();
}

/** Puts a request for an issue in line for an agent, or for a squad's leader. */
export async function askForIssue(
  tx: Tx,
  thread: Thread,
  comment: Comment,
  { speaker, words, name }: { speaker: Speaker; words: string; name?: string },
): Promise<RoutedView> {
  const trigger = { author: speaker.name, comment: comment.id };
  if (!name)
    return dispatch(tx, thread, { reason: REASON, targets: [], blocked: [noDefaultAgent(tx.config)] }, trigger);
  if (!words && !comment.reply_to) {
    await notice(tx, thread, "Say what the issue is about, after `new:`.", { replyTo: comment.id });
    return recordDecision(tx, thread, trigger, "It asks for a new issue, but not about what.");
  }
  const { agent } = agentFor(tx.config, name);
  const request = await beginRequest(tx.sql, speaker);
  const refusal = refusalOf(tx, request);
  if (refusal) {
    const blocked = [{ agent, reason: refusal.reason }];
    return dispatch(tx, thread, { reason: REASON, targets: [], blocked }, { ...trigger, request });
  }
  await tx.sql`
    insert into quick_creates (request, thread, agent, comment, about, words)
    values (${request.id}, ${thread.ref}, ${agent}, ${comment.id}, ${comment.reply_to}, ${words})`;
  acknowledge(tx, thread, comment);
  await setTimer(tx, "quick create", agent);
  const reason = "It starts once this agent has written the issues asked for earlier.";
  return recordDecision(tx, thread, { ...trigger, request }, REASON, [{ agent, outcome: "deferred", reason }]);
}
