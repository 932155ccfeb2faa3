import { z } from "zod";
import { BOT_MENTION } from "../../core/mention-links.ts";
import type { ConnectorEvent, Person, PlatformComment } from "../events.ts";
import { type Call, readPages } from "./api.ts";
import { fileRef, fileSchema } from "./files.ts";
import type { Self } from "./login.ts";
import { attachmentSchema, messageText } from "./message-text.ts";
import { mrkdwnToMarkdown } from "./mrkdwn.ts";
import { msOf, snapshotOf, threadRef } from "./threads.ts";

/** Slack ignores metadata whose type has a period in it. */
export const METADATA_TYPE = "crewline_post";

const text = z.string().optional().catch(undefined);
const tsSchema = z.string().regex(/^\d+\.\d+$/);

/** Any app can shape a message, so a field that is not as expected is left out instead of failing the rest. */
export const messageSchema = z.object({
  ts: tsSchema,
  thread_ts: tsSchema.optional().catch(undefined),
  subtype: text,
  user: text,
  user_profile: z.object({ display_name: text, real_name: text }).optional().catch(undefined),
  bot_id: text,
  bot_profile: z.object({ name: text }).optional().catch(undefined),
  username: text,
  text: z.string().catch(""),
  blocks: z.array(z.unknown()).catch([]),
  attachments: z.array(attachmentSchema).catch([]),
  files: z.array(fileSchema).catch([]),
  edited: z.object({ user: text, ts: tsSchema }).optional().catch(undefined),
  reply_count: z.number().catch(0),
  latest_reply: text,
  metadata: z
    .object({
      event_type: z.literal(METADATA_TYPE),
      event_payload: z.object({ key: text, asked_by: text, about: text }),
    })
    .optional()
    .catch(undefined),
});
export type Message = z.infer<typeof messageSchema>;

/** The rest are Slack's own notices, such as "@Crewline has joined the channel". */
const SPOKEN_SUBTYPES = [undefined, "bot_message", "file_share", "me_message", "thread_broadcast"];

export function isSpoken(message: Message): boolean {
  return SPOKEN_SUBTYPES.includes(message.subtype);
}

export function isOwn(self: Self, message: Message): boolean {
  return message.user === self.userId || (message.bot_id !== undefined && message.bot_id === self.botId);
}

export function startsThread(message: Message): boolean {
  return (message.thread_ts ?? message.ts) === message.ts;
}

/** A thread (`replies`) or the top level of a channel (`history`), oldest first. */
export async function readMessages(
  call: Call,
  list: "history" | "replies",
  args: { channel: string; ts?: string; oldest?: string },
): Promise<Message[]> {
  const all = { ...args, include_all_metadata: true };
  const messages = await readPages(call, `conversations.${list}`, all, "messages", messageSchema);
  // Each page of a thread repeats its first message.
  return [...new Map(messages.map((message) => [message.ts, message])).values()].sort(
    (a, b) => msOf(a.ts) - msOf(b.ts),
  );
}

export function commentEvent(self: Self, channel: string, message: Message): ConnectorEvent {
  return { ...eventBase(self, channel, message), type: "comment", comment: toComment(self, message) };
}

export function editEvent(self: Self, channel: string, message: Message, ts: string): ConnectorEvent {
  const comment = toComment(self, message);
  // In Slack only its author can edit a message.
  const edit = { comment, editedAt: isoTime(message.edited?.ts ?? ts), editor: comment.author };
  return { ...eventBase(self, channel, message), history: undefined, type: "comment_edited", ...edit };
}

export function eventBase(
  self: Self,
  channel: string,
  message: Message,
): Pick<ConnectorEvent, "thread" | "snapshot" | "history"> {
  const thread = threadRef(channel, message.thread_ts ?? message.ts);
  return { thread, snapshot: snapshotOf(self, thread), history: startsThread(message) ? [] : undefined };
}

export function toComment(self: Self, message: Message): PlatformComment {
  const own = isOwn(self, message);
  const { key, asked_by: askedBy, about } = message.metadata?.event_payload ?? {};
  const base = { id: message.ts, createdAt: isoTime(message.ts) };
  if (own && askedBy) {
    // The bot's post for a slash command stands for the person's words, wherever it is read.
    const words = mrkdwnToMarkdown(message.text.replace(askedPrefix(askedBy), ""), self);
    return {
      ...base,
      author: { id: `slack:${askedBy}`, name: askedBy },
      replyTo: about,
      body: `${BOT_MENTION} ${words}`,
    };
  }
  const files = [...message.files, ...message.attachments.flatMap((attachment) => attachment.files)];
  return {
    ...base,
    author: authorOf(self, message),
    body: own ? mrkdwnToMarkdown(message.text, self) : messageText(message, self),
    postKey: key,
    files: files.flatMap((file) => fileRef(file) ?? []),
  };
}

export function askedPrefix(userId: string): string {
  return `<@${userId}> asked: `;
}

function authorOf(self: Self, message: Message): Person {
  const { user, bot_id: botId, user_profile: profile } = message;
  const name = profile?.display_name || profile?.real_name || message.username || message.bot_profile?.name;
  if (isOwn(self, message)) return { id: `slack:${self.userId}`, name: name || "Crewline", bot: true, own: true };
  const id = user ?? botId ?? "UNKNOWN";
  return { id: `slack:${id}`, name: name || id, bot: Boolean(botId) || !user || user === "USLACKBOT" };
}

function isoTime(ts: string): string {
  return new Date(msOf(ts)).toISOString();
}
