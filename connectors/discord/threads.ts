import { Routes } from "discord.js";
import { toString as textOf } from "mdast-util-to-string";
import { parseMarkdown } from "../../core/markdown.ts";
import { BOT_MENTION } from "../../core/mention-links.ts";
import { idOf, type ThreadRef } from "../../core/refs.ts";
import type { PlatformComment, ThreadSnapshot } from "../events.ts";
import { isPermanent, PlatformError } from "../platform-error.ts";
import { hasThreadAlready } from "./api.ts";
import { isDirect, isForum, isThread } from "./directory.ts";
import type { Link } from "./link.ts";
import { isWritten, latestMessages, readMessage, toComment } from "./messages.ts";
import { type Channel, channelSchema } from "./shapes.ts";

const MAX_TITLE_LENGTH = 100;
const MAX_HISTORY = 1000;

/**
 * Where a thread is. It takes the id of the message that begins it, so it has its ref before it exists.
 * Until then, and where the bot may not open threads, `channel` is the one that holds that message.
 */
export interface Place {
  id: string;
  channel: Channel;
  exists: boolean;
}

export async function locate(thread: ThreadRef, { directory, context }: Link): Promise<Place> {
  const id = idOf(thread);
  const channel = await directory.channels.fetch(id);
  if (channel) return { id, channel, exists: true };

  const findSource = async (): Promise<Channel | undefined> => {
    const known = (await context.knownThreads()).find(({ ref }) => ref === thread);
    return known && directory.channels.fetch(idOf(known.source));
  };
  const parent = directory.starters.get(id)?.channel ?? (await findSource());
  if (!parent) throw new PlatformError("not_found", `Discord has no thread ${id}.`);
  return { id, channel: parent, exists: false };
}

/** Opens the thread if it can. Discord refuses a second one on a message, so this is safe to repeat. */
export async function ensureThread(thread: ThreadRef, link: Link): Promise<Place> {
  const place = await locate(thread, link);
  if (place.exists) return place;
  try {
    const body = { name: await starterTitle(place, link) };
    const opened = channelSchema.parse(
      await link.api.send("Post", Routes.threads(place.channel.id, place.id), { body }),
    );
    link.directory.channels.set(opened.id, opened);
    return { id: place.id, channel: opened, exists: true };
  } catch (error) {
    if (hasThreadAlready(error)) return locate(thread, link);
    if (!isPermanent(error)) throw error;
    return place;
  }
}

/** The channel that holds a thread's first message: in a forum the thread itself, and otherwise its parent. */
export async function starterChannel({ channel }: Place, { directory }: Link): Promise<Channel> {
  const parent = isThread(channel) && channel.parent_id ? await directory.channels.fetch(channel.parent_id) : undefined;
  return parent && !isForum(parent) ? parent : channel;
}

export async function readThread(thread: ThreadRef, link: Link): Promise<ThreadSnapshot> {
  const place = await locate(thread, link);
  return toSnapshot(place, place.exists ? undefined : await starterTitle(place, link));
}

export async function readComments(thread: ThreadRef, link: Link): Promise<PlatformComment[]> {
  const place = await locate(thread, link);
  const { id, channel, exists } = place;
  const outside = await starterChannel(place, link);
  const [starter, inside] = await Promise.all([
    outside.id === id ? undefined : readMessage(outside.id, id, link),
    exists ? latestMessages(id, MAX_HISTORY, link) : [],
  ]);
  const before = [starter?.referenced_message, starter].filter((message) => !!message);
  return Promise.all([
    ...before.filter(isWritten).map((message) => toComment(message, outside, link)),
    ...inside.filter(isWritten).map((message) => toComment(message, channel, link)),
  ]);
}

export function toSnapshot({ id, channel, exists }: Place, title?: string): ThreadSnapshot {
  return {
    ref: `discord:${id}`,
    source: `discord:${(isThread(channel) && channel.parent_id) || channel.id}`,
    kind: "chat",
    title: title ?? channel.name ?? "Direct message",
    body: "",
    url: `https://discord.com/channels/${channel.guild_id ?? "@me"}/${exists ? id : `${channel.id}/${id}`}`,
    state: "todo",
    priority: "medium",
    labels: [],
    public: false,
    direct: isDirect(channel),
  };
}

/** The start of a text, as a thread's name. */
export function titleOf(markdown: string): string {
  const [line = ""] = markdown.replaceAll(BOT_MENTION, "").trim().split("\n");
  const title = textOf(parseMarkdown(line)).trim();
  // A cut must not leave half of an emoji.
  return title.slice(0, MAX_TITLE_LENGTH).replace(/\p{Surrogate}$/u, "") || "Crewline";
}

async function starterTitle({ id, channel }: Place, link: Link): Promise<string> {
  const known = link.directory.starters.get(id);
  if (known) return known.title;
  const starter = await readMessage(channel.id, id, link);
  return titleOf(starter ? (await toComment(starter, channel, link)).body : "");
}
