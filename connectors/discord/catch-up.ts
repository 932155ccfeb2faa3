import { ChannelType, Routes } from "discord.js";
import type { z } from "zod";
import { idOf } from "../../core/refs.ts";
import { isPermanent } from "../platform-error.ts";
import { isForum } from "./directory.ts";
import type { Inbound } from "./inbound.ts";
import type { Link } from "./link.ts";
import { idAt, isAfter, messagesAfter } from "./messages.ts";
import { type Channel, channelSchema, serverSchema, threadListSchema } from "./shapes.ts";

/** A thread archives itself after an hour of silence at the earliest, so a shorter gap cannot hide one. */
const SHORTEST_ARCHIVE_MS = 50 * 60_000;

/**
 * Gives the function that emits what each channel, thread and direct message has after its own cursor.
 * Only sweeps move cursors, since the gateway does not say what it skipped.
 */
export function createCatchUp(link: Link, inbound: Inbound, signal: AbortSignal): () => Promise<void> {
  const { context, directory } = link;
  const { cursors, firstStartedAt } = context;
  /** Each channel's last message at its last sweep. A quiet channel then costs no request and no query. */
  const sweptTo = new Map<string, string>();

  async function sweepChannel(channelId: string, lastId?: string): Promise<void> {
    if (lastId && sweptTo.get(channelId) === lastId) return;
    const key = `channel:${channelId}`;
    const cursor = (await cursors.get(key)) ?? idAt(Date.parse(firstStartedAt));
    if (!lastId || isAfter(lastId, cursor))
      for await (const page of readable(messagesAfter(channelId, cursor, link))) {
        signal.throwIfAborted();
        for (const message of page) await inbound.message(message);
        const last = page.at(-1);
        if (last) await cursors.set(key, last.id);
      }
    if (lastId) sweptTo.set(channelId, lastId);
  }

  async function sweepServer(serverId: string): Promise<void> {
    const startedAt = new Date().toISOString();
    const key = `server:${serverId}`;
    const channels = await listChannels(serverId, (await cursors.get(key)) ?? firstStartedAt, link);
    for (const channel of channels) directory.channels.set(channel.id, { ...channel, guild_id: serverId });
    const withMessages = channels.filter((channel) => channel.last_message_id && !isForum(channel));
    await eachDespiteFailures(withMessages, ({ id, last_message_id }) => sweepChannel(id, last_message_id ?? ""));
    await cursors.set(key, startedAt);
  }

  async function sweepDirectMessages(): Promise<void> {
    // Discord does not list a bot's direct messages. Among known threads, they are those that are their own source.
    const direct = (await context.knownThreads()).filter(({ ref, source }) => ref === source);
    await eachDespiteFailures(direct, ({ ref }) => sweepChannel(idOf(ref)));
  }

  return async () => {
    const sweeps = (await link.servers.list()).map((id) => () => sweepServer(id));
    await eachDespiteFailures([...sweeps, sweepDirectMessages], (sweep) => sweep());
  };

  /** One channel's failure must not keep the others waiting. The first is thrown at the end. */
  async function eachDespiteFailures<Item>(items: Item[], act: (item: Item) => Promise<void>): Promise<void> {
    const failures: unknown[] = [];
    for (const item of items) {
      signal.throwIfAborted();
      await act(item).catch((error: unknown) => failures.push(error));
    }
    if (failures.length > 0) throw failures[0];
  }
}

/** Channels come first, since a thread's first message is in its channel. */
async function listChannels(serverId: string, sweptAt: string, link: Link): Promise<Channel[]> {
  const { api, directory } = link;
  const [channels, { threads }, server] = await Promise.all([
    api.get(Routes.guildChannels(serverId), channelSchema.array()),
    api.get(Routes.guildActiveThreads(serverId), threadListSchema),
    api.get(Routes.guild(serverId), serverSchema),
  ]);
  directory.servers.set(serverId, server);
  if (Date.now() - Date.parse(sweptAt) > SHORTEST_ARCHIVE_MS)
    for (const parent of channels.filter(canHaveThreads))
      for await (const page of readable(archivedSince(parent, sweptAt, link))) threads.push(...page);
  return [...channels, ...threads];
}

async function* archivedSince(parent: Channel, time: string, { api }: Link): AsyncGenerator<Channel[]> {
  const archivedAt = (thread?: Channel): string => thread?.thread_metadata?.archive_timestamp ?? time;
  for (let query: Record<string, string> | undefined = {}; query; ) {
    const route = Routes.channelThreads(parent.id, "public");
    const { threads, has_more }: z.infer<typeof threadListSchema> = await api.get(route, threadListSchema, query);
    const recent = threads.filter((thread) => Date.parse(archivedAt(thread)) > Date.parse(time));
    yield recent;
    query =
      has_more && recent.length > 0 && recent.length === threads.length
        ? { before: archivedAt(recent.at(-1)) }
        : undefined;
  }
}

function canHaveThreads(channel: Channel): boolean {
  return isForum(channel) || [ChannelType.GuildText, ChannelType.GuildAnnouncement].includes(channel.type);
}

/** A server lists channels that the bot may not read. Those have nothing for it. */
async function* readable<Page>(pages: AsyncGenerator<Page>): AsyncGenerator<Page> {
  try {
    yield* pages;
  } catch (error) {
    if (!isPermanent(error)) throw error;
  }
}
