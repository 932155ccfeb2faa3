import { InteractionResponseType, Routes } from "discord.js";
import { LRUCache } from "lru-cache";
import type { ConnectorEvent, PlatformComment } from "../events.ts";
import { isConversation } from "./directory.ts";
import type { Link } from "./link.ts";
import { isWritten, toComment, toPerson } from "./messages.ts";
import { type Channel, clickSchema, type Message } from "./shapes.ts";
import { titleOf, toSnapshot } from "./threads.ts";

/** Turns what the gateway and sweeps find into events. */
export interface Inbound {
  message(message: Message): Promise<void>;
  edit(message: Message): Promise<void>;
  remove(channelId: string, messageId: string): Promise<void>;
  click(interaction: unknown): Promise<void>;
}

type Described = Pick<ConnectorEvent, "thread" | "snapshot" | "history"> & { comment: PlatformComment };

export function createInbound(link: Link): Inbound {
  const { api, context, directory } = link;
  // Sweeps read again what the gateway brought, and the bot need not hear it twice.
  const emitted = new LRUCache<string, true>({ max: 20_000 });

  async function servedChannel(id: string): Promise<Channel | undefined> {
    const channel = await directory.channels.fetch(id);
    return !channel?.guild_id || (await link.servers.list()).includes(channel.guild_id) ? channel : undefined;
  }

  async function describe(message: Message): Promise<Described | undefined> {
    const channel = await servedChannel(message.channel_id);
    if (!channel || !isWritten(message)) return undefined;
    if (message.member) directory.members.set(`${channel.guild_id}/${message.author.id}`, message.member);
    const comment = await toComment(message, channel, link);

    if (isConversation(channel)) {
      const snapshot = toSnapshot({ id: channel.id, channel, exists: true });
      // A forum post's first message has the post's id.
      return { thread: snapshot.ref, snapshot, history: message.id === channel.id ? [] : undefined, comment };
    }
    const title = titleOf(comment.body);
    directory.starters.set(message.id, { channel, title });
    const snapshot = toSnapshot({ id: message.id, channel, exists: false }, title);
    const repliedTo = message.referenced_message;
    const history = repliedTo ? [await toComment(repliedTo, channel, link)] : [];
    return { thread: snapshot.ref, snapshot, history, comment };
  }

  return {
    async message(message) {
      if (emitted.has(message.id)) return;
      const described = await describe(message);
      if (!described) return;
      await context.emit({ type: "comment", ...described });
      emitted.set(message.id, true);
    },

    async edit(message) {
      // A link's preview also arrives as an update.
      if (!message.edited_timestamp) return;
      const described = await describe(message);
      if (!described) return;
      const editedAt = new Date(message.edited_timestamp).toISOString();
      await context.emit({ type: "comment_edited", ...described, editedAt, editor: described.comment.author });
    },

    async remove(channelId, commentId) {
      const channel = await servedChannel(channelId);
      if (!channel) return;
      const thread = `discord:${isConversation(channel) ? channel.id : commentId}`;
      await context.emit({ type: "comment_deleted", thread, commentId });
    },

    async click(interaction) {
      const { id, token, channel_id, data, user, member, message } = clickSchema.parse(interaction);
      const channel = await servedChannel(channel_id);
      const clicker = member?.user ?? user;
      if (!channel || !clicker) return;
      if (member) directory.members.set(`${channel.guild_id}/${clicker.id}`, member);
      // Where no thread could be opened, the bot's posts are replies to the first message.
      const threadId = isConversation(channel) ? channel.id : message?.message_reference?.message_id;
      if (!threadId) return;
      const actor = toPerson(clicker, link);
      await context.emit({ type: "action", thread: `discord:${threadId}`, id, action: data.custom_id, actor });
      const body = { type: InteractionResponseType.DeferredMessageUpdate };
      await api.send("Post", Routes.interactionCallback(id, token), { body, auth: false });
    },
  };
}
