import type { Access } from "../../connectors/connector.ts";
import type { ConnectorEvent, Person, PlatformComment, ThreadSnapshot } from "../../connectors/events.ts";
import { isClosed } from "../../core/words.ts";
import type { Bot } from "../bot.ts";
import { refreshSiblings } from "../issues/barriers.ts";
import { awaitTrackerWrites } from "../issues/tracker.ts";
import { type History, isEcho, readHistory, sight } from "../mirror/backfill.ts";
import type { Sighting } from "../mirror/snapshots.ts";
import { findThread, type Thread } from "../mirror/threads.ts";
import { readWholeReview } from "../pulls/incoming-reviews.ts";
import { type Inspection, inspectPull } from "../pulls/inspect.ts";
import { bringsInAgent } from "./receive.ts";

/** An event with everything that handling it needs from its platform. */
export interface PreparedEvent {
  event: ConnectorEvent;
  /** Who acted, and whether they are trusted. */
  actor?: Person & Access;
  sighting?: Sighting;
  /** Set when this event is the first to bring an agent to the thread. */
  history?: History;
  /** Every comment of the trusted review that this event is a part of. */
  review?: PlatformComment[];
  inspection?: Inspection;
}

/** Gives nothing for an event that turns out to concern no agent. */
export async function prepareEvent(bot: Bot, event: ConnectorEvent): Promise<PreparedEvent | undefined> {
  if (event.type === "pull_changed") return { event, inspection: await inspectPull(bot, event.thread) };
  if ("comment" in event && (await isEcho(bot.db.sql, event.comment))) return undefined;
  const person = actorOf(event);
  if (event.type === "thread_changed" || person?.own) await awaitTrackerWrites(bot, event.thread);

  const stored = await findThread(bot.db.sql, event.thread);
  const bringsIn = bringsInAgent(bot, event);
  if (event.type === "thread_deleted") return stored && { event };
  if (!stored?.involved && !bringsIn && event.type !== "thread_changed") return undefined;

  const snapshot = await currentSnapshot(bot, event, stored);
  const source = snapshot?.source ?? stored?.source;
  if (!source) return undefined;
  if (!stored && !bringsIn && !(await isRelatedToMirror(bot, snapshot))) return undefined;

  const access = person && (await bot.access(person, source));
  const actor = person && access && { ...person, ...access, name: access.name ?? person.name };
  if (actor?.bot && !actor.trusted && !stored?.involved && event.type !== "thread_changed") return undefined;
  const vouched = bringsIn && actor?.trusted === true;
  const sighting = snapshot && { ...(await sight(bot, snapshot)), vouched };
  const parent = snapshot?.parent ?? stored?.parent;
  if (parent && snapshot && isClosed(snapshot.state) && snapshot.state !== stored?.state) {
    await refreshSiblings(bot, parent, event.thread);
  }
  const first = vouched && snapshot && !stored?.involved;
  const history = first ? earlierThan(event, await readHistory(bot, snapshot, event.history)) : undefined;
  const inReview = event.type === "comment" && event.comment.review && actor?.trusted;
  const review = inReview ? await readWholeReview(bot, event.thread, event.comment) : undefined;
  return { event, actor, sighting, history, review };
}

function actorOf(event: ConnectorEvent): Person | undefined {
  if (event.type === "comment") return event.comment.author;
  // Where the platform does not say, only its author or a maintainer can have edited it.
  if (event.type === "comment_edited") return event.editor ?? event.comment.author;
  return event.type === "thread_changed" || !("actor" in event) ? undefined : event.actor;
}

/** The event's own snapshot where that will do, so that no call sits between a mention and its run. */
async function currentSnapshot(bot: Bot, event: ConnectorEvent, stored?: Thread): Promise<ThreadSnapshot | undefined> {
  const { snapshot, type, thread } = event;
  const aboutIssue = type === "assigned" || type === "thread_changed";
  if (!snapshot && !aboutIssue && stored?.involved) return undefined;
  // Events come late and out of order, and a wrong change of state would start work.
  const doubtful = snapshot?.kind !== "chat" && stored !== undefined && stored.state !== snapshot?.state;
  const partial = aboutIssue && (snapshot?.blockedBy === undefined || (!stored && type !== "assigned"));
  return snapshot && !doubtful && !partial ? snapshot : bot.connectors.ready(thread).readThread(thread);
}

async function isRelatedToMirror(bot: Bot, snapshot?: ThreadSnapshot): Promise<boolean> {
  const related = await bot.db.sql`
    select where exists (select from threads where ref = ${snapshot?.parent} and involved)
      or exists (select from blockers where blocker = ${snapshot?.ref})`;
  return related.length > 0;
}

/** Later comments have events of their own, and must not reach the agent twice. */
function earlierThan(event: ConnectorEvent, history: History): History {
  const place =
    event.type === "comment" ? history.findIndex((comment) => comment.external_id === event.comment.id) : -1;
  if (place >= 0) return history.slice(0, place);
  if (event.type === "comment_edited") return history.filter((comment) => comment.external_id !== event.comment.id);
  const at = new Date(event.type === "comment" ? event.comment.createdAt : "at" in event ? event.at : Date.now());
  return history.filter(({ created_at = at }) => created_at <= at);
}
