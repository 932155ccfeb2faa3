import { z } from "zod";
import { idOf, type Source, type ThreadRef } from "../../core/refs.ts";
import type { Post } from "../connector.ts";
import type { ThreadSnapshot } from "../events.ts";
import { isPermanent } from "../platform-error.ts";
import { slackCode } from "./api.ts";
import { uploadFiles } from "./files.ts";
import { type Content, contentOf, formatForSlack, lookOf } from "./format.ts";
import type { Slack } from "./login.ts";
import { isOwn, type Message, readMessages } from "./messages.ts";
import { placeOf, snapshotOf, threadRef, tsOf } from "./threads.ts";

type Draft = Omit<Post, "thread">;
type Place = { channel: string; ts?: string };

/** How far Slack's clock may be behind ours. */
const CLOCK_SKEW_MS = 300_000;
const MAX_TITLE_CHARACTERS = 120;
/** `chat.update` refuses a `text` of over 4,000 bytes. An edit notifies nobody, and its block has all of it. */
const EDIT_TEXT = /^.{0,900}/su;

/** Files go first, so that a post that is found by its key is complete. */
export async function sendPost(slack: Slack, post: Post): Promise<string> {
  const place = placeOf(post.thread);
  const problem = await shareFiles(slack, post, place);
  return send(slack, problem ? { ...post, text: `${post.text}\n\n${problem}` } : post, place);
}

export async function findPost(slack: Slack, post: Draft, place: Place): Promise<string | undefined> {
  const messages = await ownMessagesSince(slack, post, place);
  return messages.find(({ metadata }) => metadata?.event_payload.key === post.key)?.ts;
}

export async function editPost(slack: Slack, ts: string, post: Post): Promise<void> {
  const content = contentOf(slack.self, post);
  const text = EDIT_TEXT.exec(content.text)?.[0] ?? "";
  await write(slack, "chat.update", { channel: placeOf(post.thread).channel, ts, ...content, text });
}

export async function openThread(slack: Slack, source: Source, title: string, post: Draft): Promise<ThreadSnapshot> {
  const channel = idOf(source);
  const shortTitle = [...title.replace(/\s+/g, " ").trim()].slice(0, MAX_TITLE_CHARACTERS).join("");
  const heading = shortTitle && !post.text.includes(shortTitle) ? `${formatForSlack(`**${shortTitle}**`)[0]}\n\n` : "";
  const ts =
    (await findPost(slack, post, { channel })) ??
    (await send(slack, { ...post, text: heading + post.text }, { channel }));
  const problem = await shareFiles(slack, post, { channel, ts });
  if (problem) slack.context.log.warn({ channel }, problem);
  return { ...snapshotOf(slack.self, threadRef(channel, ts)), title };
}

export async function acknowledge({ call, context }: Slack, thread: ThreadRef, commentId?: string): Promise<void> {
  const { channel, ts } = placeOf(thread);
  await call("reactions.add", { channel, timestamp: commentId ?? ts, name: "eyes" }).catch((error: unknown) => {
    if (!isPermanent(error)) throw error;
    if (slackCode(error) !== "already_reacted") context.log.warn(`could not react to a message: ${error.message}`);
  });
}

/** Gives the new message's `ts`. */
export async function postMessage(slack: Slack, args: Partial<Content> & Record<string, unknown>): Promise<string> {
  const answer = await write(slack, "chat.postMessage", { ...args, unfurl_links: false, unfurl_media: false });
  return z.object({ ts: z.string() }).parse(answer).ts;
}

function send(slack: Slack, post: Draft, { channel, ts }: Place): Promise<string> {
  return postMessage(slack, { channel, thread_ts: ts, ...contentOf(slack.self, post), ...lookOf(post.agent) });
}

/** Slack turns Markdown into blocks that can pass limits of their own, such as 50 to a message. `text` has it all. */
function write({ call }: Slack, method: string, args: Record<string, unknown>): Promise<unknown> {
  return call(method, args).catch((error: unknown) => {
    if (!isPermanent(error) || !/block|table/.test(slackCode(error) ?? "")) throw error;
    return call(method, { ...args, blocks: [] });
  });
}

/** Safe to repeat. Gives what to tell the thread if Slack will not take the files. */
async function shareFiles(slack: Slack, post: Draft, place: Required<Place>): Promise<string | undefined> {
  if (!post.files?.length) return undefined;
  const keyed = z.object({ block_id: z.literal(post.key) });
  try {
    const earlier = await ownMessagesSince(slack, post, place);
    if (!earlier.some(({ blocks }) => keyed.safeParse(blocks[0]).success))
      await uploadFiles(slack, post, place.channel, place.ts);
    return undefined;
  } catch (error) {
    if (!isPermanent(error)) throw error;
    return `The files could not be attached. ${error.message}`;
  }
}

async function ownMessagesSince({ call, self }: Slack, post: Draft, place: Place): Promise<Message[]> {
  const oldest = tsOf(Date.parse(post.createdAt) - CLOCK_SKEW_MS);
  const messages = await readMessages(call, place.ts ? "replies" : "history", { ...place, oldest });
  return messages.filter((message) => isOwn(self, message));
}
