import { ChannelType, Routes } from "discord.js";
import { LRUCache } from "lru-cache";
import { type Api, ignoreMissing } from "./api.ts";
import { type Channel, channelSchema, type Member, memberSchema, type Server, serverSchema } from "./shapes.ts";

/** Filled from the gateway and by sweeps, so that a mention needs no request. `fetch` asks Discord for the rest. */
export interface Directory {
  channels: LRUCache<string, Channel>;
  servers: LRUCache<string, Server>;
  /** By `SERVER/USER`. Each message brings its author's. */
  members: LRUCache<string, Member>;
  /** The channel and title of messages that begin a thread, which may not exist yet. */
  starters: LRUCache<string, { channel: Channel; title: string }>;
}

/** How long trust may rest on what a server or a member was, should the gateway miss a change. */
const SERVER_TTL_MS = 300_000;
const MEMBER_TTL_MS = 30_000;

export function createDirectory(api: Api): Directory {
  // A lookup that the gateway overtakes must not fail.
  const ignoreFetchAbort = true;
  return {
    channels: new LRUCache({
      max: 20_000,
      ignoreFetchAbort,
      fetchMethod: (id) => api.get(Routes.channel(id), channelSchema).catch(ignoreMissing),
    }),
    servers: new LRUCache({
      max: 500,
      ttl: SERVER_TTL_MS,
      ignoreFetchAbort,
      fetchMethod: (id) => api.get(Routes.guild(id), serverSchema).catch(ignoreMissing),
    }),
    members: new LRUCache({
      max: 5_000,
      ttl: MEMBER_TTL_MS,
      ignoreFetchAbort,
      fetchMethod(key) {
        const [server = "", user] = key.split("/");
        return api.get(Routes.guildMember(server, user), memberSchema).catch(ignoreMissing);
      },
    }),
    starters: new LRUCache({ max: 5_000 }),
  };
}

export function isThread({ type }: Channel): boolean {
  return [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread].includes(type);
}

export function isDirect({ type }: Channel): boolean {
  return type === ChannelType.DM;
}

/** A forum has no messages of its own, only threads. */
export function isForum({ type }: Channel): boolean {
  return type === ChannelType.GuildForum || type === ChannelType.GuildMedia;
}

/** Whether the channel is one thread to Crewline. In any other, each message begins its own. */
export function isConversation(channel: Channel): boolean {
  return isThread(channel) || isDirect(channel);
}
