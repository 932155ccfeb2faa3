import { BODY_COMMENT_ID, type ConnectorEvent } from "../../connectors/events.ts";
import { BOT_MENTION } from "../../core/mention-links.ts";
import { isClosed } from "../../core/words.ts";
import { json } from "../../queue/sql.ts";
import type { Bot } from "../bot.ts";
import { asksAnAgent } from "../pulls/review-requests.ts";
import { addressingOf } from "../routing/person-comment.ts";

/** Stores an event, unless it is a repeat or concerns no agent. Only then may the platform be acknowledged. */
export async function receiveEvent(bot: Bot, event: ConnectorEvent): Promise<void> {
  if (event.type === "pull_changed") return receivePullChange(bot, event);
  const wanted = bringsInAgent(bot, event);
  if (event.type === "comment" && (event.comment.id === BODY_COMMENT_ID ? !wanted : isOwnBot(event))) return;
  const related = [event.thread, ...(event.type === "thread_changed" ? [event.snapshot?.parent ?? event.thread] : [])];
  const stored = await bot.db.sql`
    insert into intake (key, thread, event)
    select ${keyOf(event)}, ${event.thread}, ${json(event)}
    where ${wanted || mayBeClosedChild(event)}
      or exists (select from threads where ref = any(${related}::text[]))
      or exists (select from blockers where blocker = ${event.thread})
      or exists (select from intake where thread = ${event.thread} and event is not null)
    on conflict (key) do nothing returning id`;
  if (stored.length > 0) bot.intake.kick(event.thread);
}

/**
 * These have a lane of their own, so that no mention waits while logs are read. Each reads how things stand by then,
 * so one that waits behind the one being handled is enough.
 */
async function receivePullChange(bot: Bot, event: ConnectorEvent): Promise<void> {
  const lane = `pull ${event.thread}`;
  await bot.db.sql`
    insert into intake (thread, event) select ${lane}, ${json(event)}
    where (select count(*) from intake where thread = ${lane} and event is not null) < 2`;
  bot.intake.kick(lane);
}

/** Whether an event matters even in a thread where no agent is involved yet. */
export function bringsInAgent(bot: Bot, event: ConnectorEvent): boolean {
  if (event.type === "assigned") return true;
  if (event.type === "review_requested") return asksAnAgent(bot.config.current, event.name);
  if (event.type !== "comment" && event.type !== "comment_edited") return false;
  if (isOwnBot(event)) return false;
  if (event.snapshot?.direct) return true;
  const { body } = event.comment;
  return body.includes(BOT_MENTION) && addressingOf(bot, { ref: event.thread, direct: false }, body).bot;
}

function isOwnBot({ comment }: Extract<ConnectorEvent, { comment: unknown }>): boolean {
  return Boolean(comment.author.own && comment.author.bot);
}

/** A sub-issue that no agent touched can still close its parent's barrier. */
function mayBeClosedChild({ type, snapshot }: ConnectorEvent): boolean {
  return (
    type === "thread_changed" && snapshot?.kind === "issue" && isClosed(snapshot.state) && snapshot.parent === undefined
  );
}

/** What two deliveries of one event share. A change of the thread needs none: applying it twice does nothing. */
function keyOf(event: ConnectorEvent): string | undefined {
  const key = (...parts: unknown[]): string => [event.type, event.thread, ...parts].join(" ");
  switch (event.type) {
    case "comment":
      return key(event.comment.id);
    case "assigned":
    case "unassigned":
    case "review_requested":
      return key(event.name?.toLowerCase(), Date.parse(event.at));
    case "action":
      return key(event.id);
    default:
      return undefined;
  }
}
