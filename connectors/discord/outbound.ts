import { MessageFlags, Routes } from "discord.js";
import { idOf, type Source, type ThreadRef } from "../../core/refs.ts";
import type { Post } from "../connector.ts";
import type { ThreadSnapshot } from "../events.ts";
import { isPermanent, PlatformError } from "../platform-error.ts";
import { isConversation, isForum } from "./directory.ts";
import { FILES_REFUSED, messageBody } from "./format.ts";
import type { Link } from "./link.ts";
import { idAt, isAfter, messagesAfter, readMessage } from "./messages.ts";
import { markerOf, nonceOf } from "./post-keys.ts";
import { type Channel, channelSchema, idSchema, type Message, threadListSchema } from "./shapes.ts";
import { ensureThread, locate, starterChannel, titleOf, toSnapshot } from "./threads.ts";

/** How far this machine's clock may be ahead of Discord's. */
const CLOCK_SKEW_MS = 300_000;

type Draft = Omit<Post, "thread">;

export async function sendPost(post: Post, link: Link): Promise<string> {
  const { id, channel, exists } = await ensureThread(post.thread, link);
  // A reply cannot point from a thread to its first message, which is outside it. With no thread, it must.
  const inside = post.replyTo !== id && /^\d+$/.test(post.replyTo ?? "") ? post.replyTo : undefined;
  return sendTo(channel.id, { ...post, replyTo: exists ? inside : id }, link);
}

export async function findPost(post: Post, link: Link): Promise<string | undefined> {
  return findIn((await locate(post.thread, link)).channel.id, post, link);
}

export async function editStatus(id: string, post: Post, link: Link): Promise<void> {
  const { channel } = await locate(post.thread, link);
  await link.api.send("Patch", Routes.channelMessage(channel.id, id), { body: messageBody(post) });
}

export async function acknowledge(thread: ThreadRef, commentId: string | undefined, link: Link): Promise<void> {
  const id = commentId ?? idOf(thread);
  const find = async (): Promise<Channel> => {
    const place = await locate(thread, link);
    return id === place.id ? starterChannel(place, link) : place.channel;
  };
  const channel = link.directory.starters.get(id)?.channel ?? (await find());
  await link.api.send("Put", Routes.channelMessageOwnReaction(channel.id, id, "👀"));
}

export async function openThread(source: Source, name: string, post: Draft, link: Link): Promise<ThreadSnapshot> {
  const channel = await link.directory.channels.fetch(idOf(source));
  if (!channel) throw new PlatformError("not_found", `Discord has no channel ${idOf(source)}.`);
  if (isConversation(channel))
    throw new PlatformError("refused", "Discord has no threads in a direct message or a thread. Use a channel.");
  const title = titleOf(name);
  if (isForum(channel)) {
    const opened = await openInForum(channel, title, post, link);
    return toSnapshot({ id: opened.id, channel: opened, exists: true });
  }
  const id = (await findIn(channel.id, post, link)) ?? (await sendTo(channel.id, post, link));
  link.directory.starters.set(id, { channel, title });
  return toSnapshot(await ensureThread(`discord:${id}`, link), title);
}

async function openInForum(forum: Channel, name: string, post: Draft, link: Link): Promise<Channel> {
  const { threads } = await link.api.get(Routes.guildActiveThreads(forum.guild_id ?? ""), threadListSchema);
  for (const thread of threads.filter(({ id, parent_id }) => parent_id === forum.id && isAfter(id, earliestId(post)))) {
    const first = await readMessage(thread.id, thread.id, link);
    if (first && isPost(first, post, link)) return thread;
  }
  const data = { body: { name, message: messageBody(post) }, files: uploadsOf(post) };
  return channelSchema.parse(await link.api.send("Post", Routes.threads(forum.id), data));
}

async function sendTo(channelId: string, post: Draft, link: Link): Promise<string> {
  const body = {
    ...messageBody(post),
    ...(post.kind === "status" && { flags: MessageFlags.SuppressEmbeds | MessageFlags.SuppressNotifications }),
    nonce: nonceOf(post.key),
    enforce_nonce: true,
    message_reference: post.replyTo ? { message_id: post.replyTo, fail_if_not_exists: false } : undefined,
  };
  try {
    return idSchema.parse(
      await link.api.send("Post", Routes.channelMessages(channelId), { body, files: uploadsOf(post) }),
    ).id;
  } catch (error) {
    // Files can be too many, too large or not allowed here. The text still has to arrive.
    if (!isPermanent(error) || !post.files?.length) throw error;
    link.context.log.warn({ err: error }, "Discord refused a post's files; sending its text alone");
    return sendTo(channelId, { ...post, files: [], text: post.text + FILES_REFUSED }, link);
  }
}

async function findIn(channelId: string, post: Draft, link: Link): Promise<string | undefined> {
  for await (const page of messagesAfter(channelId, earliestId(post), link)) {
    const found = page.find((message) => isPost(message, post, link));
    if (found) return found.id;
  }
  return undefined;
}

function isPost({ author, content }: Message, { key }: Draft, { botId }: Link): boolean {
  return author.id === botId && content.includes(markerOf(key));
}

function earliestId({ createdAt }: Draft): string {
  return idAt(Date.parse(createdAt) - CLOCK_SKEW_MS);
}

function uploadsOf({ files = [] }: Draft): { name: string; data: Buffer }[] {
  return files.map(({ name, base64 }) => ({ name, data: Buffer.from(base64, "base64") }));
}
