import { ChannelType, Routes } from "discord.js";
import { idOf } from "../../core/refs.ts";
import { isPermanent } from "../platform-error.ts";
import { isForum } from "./directory.ts";
import type { Inbound } from "./inbound.ts";
import type { Link } from "./link.ts";
import { idAt, isAfter, messagesAfter } from "./messages.ts";
import { type Channel, channelSchema, serverSchema, threadListSchema } from "./shapes.ts";

/** A thread archives itself after an hour of silence at the earliest, so a shorter gap cannot hide one. */
const SHORTEST_ARCHIVE_MS = 50 * 60_000;

type Step = () => Promise<void>;

/**
 * Gives the function that emits what each channel, thread and direct message has after its own cursor.
 * Only sweeps move cursors, since the gateway does not say what it skipped.
 */
export function createCatchUp(link: Link, inbound: Inbound, signal: AbortSignal): Step {
  const { api, context, directory } = link;
  const { cursors, firstStartedAt } = context;
  /** Each channel's last message at its last sweep. A quiet channel then costs no request and no query. */
  const sweptTo = new Map<string, string>();

  async function sweepServer(serverId: string): Promise<void> {
    const key = `server:${serverId}`;
    const startedAt = new Date().toISOString();
    const sweptAt = Date.parse((await cursors.get(key)) ?? firstStartedAt);
    const [channels, { threads }, server] = await Promise.all([
      api.get(Routes.guildChannels(serverId), channelSchema.array()),
      api.get(Routes.guildActiveThreads(serverId), threadListSchema),
      api.get(Routes.guild(serverId), serverSchema),
    ]);
    directory.servers.set(serverId, server);

    const stepsFor = (listed: Channel[]): Step[] =>
      listed.map((channel) => async () => {
        directory.channels.set(channel.id, { ...channel, guild_id: serverId });
        if (channel.last_message_id && !isForum(channel)) await sweepChannel(channel.id, channel.last_message_id);
      });
    const parents = Date.now() - sweptAt > SHORTEST_ARCHIVE_MS ? channels.filter(canHaveThreads) : [];
    await runAll([
      // Channels come first, since a thread's first message is in its channel.
      ...stepsFor([...channels, ...threads]),
      ...parents.map((parent) => async () => {
        for await (const page of readable(archivedSince(parent, sweptAt, link))) await runAll(stepsFor(page));
      }),
    ]);
    await cursors.set(key, startedAt);
  }

  async function sweepDirectMessages(): Promise<void> {
    // Discord does not list a bot's direct messages. Among known threads, they are those that are their own source.
    const direct = (await context.knownThreads()).filter(({ ref, source }) => ref === source);
    await runAll(direct.map((thread) => () => sweepChannel(idOf(thread.ref))));
  }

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

  /** One channel's failure must not keep the others waiting. The first is thrown at the end. */
  async function runAll(steps: Step[]): Promise<void> {
    const failures: unknown[] = [];
    for (const step of steps) {
      signal.throwIfAborted();
      await step().catch((error: unknown) => failures.push(error));
    }
    if (failures.length > 0) throw failures[0];
  }

  return async () => runAll([...(await link.servers.list()).map((id) => () => sweepServer(id)), sweepDirectMessages]);
}

/** Discord lists them by when they were archived, latest first. */
async function* archivedSince(parent: Channel, time: number, { api }: Link): AsyncGenerator<Channel[]> {
  const archivedAt = (thread?: Channel): string => thread?.thread_metadata?.archive_timestamp ?? "";
  const query: Record<string, string> = {};
  for (let more = true; more; ) {
    const { threads, has_more } = await api.get(Routes.channelThreads(parent.id, "public"), threadListSchema, query);
    yield threads.filter((thread) => Date.parse(archivedAt(thread)) > time);
    query.before = archivedAt(threads.at(-1));
    more = has_more === true && Date.parse(query.before) > time;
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
