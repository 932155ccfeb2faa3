import { ChannelType, InteractionType } from "discord.js";
import { LRUCache } from "lru-cache";
import pLimit, { type LimitFunction } from "p-limit";
import { z } from "zod";
import type { Inbound } from "./inbound.ts";
import type { Link } from "./link.ts";
import { channelSchema, idSchema, messageSchema, placeSchema, serverSchema } from "./shapes.ts";

const readySchema = z.object({ guilds: z.array(idSchema).default([]) });
const channelsSchema = z.array(channelSchema).default([]);
const serverContentsSchema = serverSchema.extend({ channels: channelsSchema, threads: channelsSchema });
const whereSchema = placeSchema.omit({ id: true });

type Handler = (data: unknown) => unknown;

/** Gives the function that takes the gateway's events. One that fails is logged, and left to the next sweep. */
export function createDispatch(link: Link, inbound: Inbound): (name: string, data: unknown) => Promise<void> {
  const { context, directory, servers } = link;
  const queues = new LRUCache<string, LimitFunction>({ max: 1000, memoMethod: () => pLimit(1) });

  /** Keeps each channel's events in order, while a slow one holds up no other. */
  function inChannel(handler: Handler): Handler {
    return (data) => {
      const { channel_id: id, guild_id } = whereSchema.parse(data);
      if (!guild_id && !directory.channels.has(id)) directory.channels.set(id, { id, type: ChannelType.DM });
      return queues.memo(id)(handler, data);
    };
  }

  function rememberChannel(data: unknown): void {
    const channel = channelSchema.parse(data);
    directory.channels.set(channel.id, channel);
  }

  function forgetServer(data: unknown): void {
    directory.servers.delete(z.object({ guild_id: z.string() }).parse(data).guild_id);
  }

  const handlers: Record<string, Handler> = {
    READY: (data) => servers.seen(readySchema.parse(data).guilds.map(({ id }) => id)),
    GUILD_CREATE(data) {
      const { channels, threads, ...server } = serverContentsSchema.parse(data);
      if (server.owner_id) directory.servers.set(server.id, server);
      for (const channel of [...channels, ...threads]) rememberChannel({ ...channel, guild_id: server.id });
      return servers.seen([server.id]);
    },
    GUILD_UPDATE: (data) => directory.servers.delete(idSchema.parse(data).id),
    GUILD_ROLE_CREATE: forgetServer,
    GUILD_ROLE_UPDATE: forgetServer,
    GUILD_ROLE_DELETE: forgetServer,
    CHANNEL_CREATE: rememberChannel,
    CHANNEL_UPDATE: rememberChannel,
    THREAD_CREATE: rememberChannel,
    THREAD_UPDATE: rememberChannel,
    THREAD_DELETE(data) {
      const { id } = idSchema.parse(data);
      directory.channels.delete(id);
      return context.emit({ type: "thread_deleted", thread: `discord:${id}` });
    },
    MESSAGE_CREATE: inChannel((data) => inbound.message(messageSchema.parse(data))),
    MESSAGE_UPDATE: inChannel((data) => {
      // An update that only adds a link's preview may leave out the rest of the message.
      const { data: message } = messageSchema.safeParse(data);
      return message && inbound.edit(message);
    }),
    MESSAGE_DELETE: inChannel((data) => {
      const { channel_id, id } = placeSchema.parse(data);
      return inbound.remove(channel_id, id);
    }),
    MESSAGE_DELETE_BULK: inChannel(async (data) => {
      const { channel_id, ids } = whereSchema.extend({ ids: z.array(z.string()) }).parse(data);
      for (const id of ids) await inbound.remove(channel_id, id);
    }),
    INTERACTION_CREATE(data) {
      const isClick = z.object({ type: z.literal(InteractionType.MessageComponent) }).safeParse(data).success;
      return isClick && inbound.click(data);
    },
  };

  return async (name, data) => {
    try {
      await handlers[name]?.(data);
    } catch (error) {
      context.log.warn({ err: error, event: name }, "could not take a Discord event");
    }
  };
}
