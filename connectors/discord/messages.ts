import { MessageType, Routes, SnowflakeUtil } from "discord.js";
import { BOT_MENTION } from "../../core/mention-links.ts";
import type { Person, PlatformComment } from "../events.ts";
import { ignoreMissing } from "./api.ts";
import { isConversation } from "./directory.ts";
import { filesOf } from "./files.ts";
import type { Link } from "./link.ts";
import { splitKey } from "./post-keys.ts";
import { type Channel, type Message, messageSchema, type User } from "./shapes.ts";
import { nameOf, toMarkdown } from "./text.ts";

const PAGE_SIZE = 100;

/** The other types are Discord's own notes, such as that someone joined. */
const WRITTEN_TYPES = [
  MessageType.Default,
  MessageType.Reply,
  MessageType.ChatInputCommand,
  MessageType.ContextMenuCommand,
];

export function isWritten({ type }: Message): boolean {
  return WRITTEN_TYPES.includes(type);
}

export async function toComment(message: Message, channel: Channel, link: Link): Promise<PlatformComment> {
  const { text, key } = splitKey(message.content);
  const namesRole = channel.guild_id && text.includes("<@&");
  const server = namesRole ? await link.directory.servers.fetch(channel.guild_id ?? "") : undefined;
  const body = toMarkdown({ ...message, content: text }, { ...link, server });
  const repliedTo = message.type === MessageType.Reply ? message.message_reference?.message_id : undefined;
  // In a channel, a reply begins a thread of its own, which would not know whom it answers.
  const answersBot = !isConversation(channel) && message.referenced_message?.author.id === link.botId;
  return {
    id: message.id,
    author: toPerson({ ...message.author, bot: message.author.bot || Boolean(message.webhook_id) }, link),
    body: answersBot && !body.includes(BOT_MENTION) ? `${BOT_MENTION} ${body}` : body,
    createdAt: new Date(message.timestamp).toISOString(),
    replyTo: (isConversation(channel) && repliedTo) || undefined,
    postKey: key,
    files: filesOf(message),
  };
}

export function toPerson(user: User, { botId }: Link): Person {
  return { id: `discord:${user.id}`, name: nameOf(user), bot: user.bot ?? false, own: user.id === botId };
}

export function readMessage(channelId: string, id: string, { api }: Link): Promise<Message | undefined> {
  return api.get(Routes.channelMessage(channelId, id), messageSchema).catch(ignoreMissing);
}

/** Pages of a channel's messages after an id, oldest first. */
export async function* messagesAfter(channelId: string, first: string, link: Link): AsyncGenerator<Message[]> {
  for (let after: string | undefined = first; after; ) {
    const page = await readPage(channelId, { after }, link);
    yield page;
    after = page.length < PAGE_SIZE ? undefined : page.at(-1)?.id;
  }
}

/** About `limit` of a channel's latest messages, oldest first. */
export async function latestMessages(channelId: string, limit: number, link: Link): Promise<Message[]> {
  let page = await readPage(channelId, {}, link);
  const messages = [...page];
  while (page.length === PAGE_SIZE && page[0] && messages.length < limit) {
    page = await readPage(channelId, { before: page[0].id }, link);
    messages.unshift(...page);
  }
  return messages;
}

/** An id below that of every message since that time. */
export function idAt(timestamp: number): string {
  return String(SnowflakeUtil.generate({ timestamp, increment: 0n, workerId: 0n, processId: 0n }) - 1n);
}

export function isAfter(id: string, other: string): boolean {
  return BigInt(id) > BigInt(other);
}

async function readPage(channelId: string, from: Record<string, string>, { api }: Link): Promise<Message[]> {
  const query = { ...from, limit: String(PAGE_SIZE) };
  const page = await api.get(Routes.channelMessages(channelId), messageSchema.array(), query);
  return page.sort((a, b) => (isAfter(a.id, b.id) ? 1 : -1));
}
