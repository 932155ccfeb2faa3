import { setTimeout as delay } from "node:timers/promises";
import pThrottle from "p-throttle";
import { z } from "zod";
import { idOf } from "../../core/refs.ts";
import { isPermanent, PlatformError } from "../platform-error.ts";
import { type Call, readPages, slackCode } from "./api.ts";
import { mayUse, type Slack } from "./login.ts";
import { commentEvent, editEvent, isOwn, isSpoken, type Message, readMessages } from "./messages.ts";
import { msOf, placeOf, tsOf } from "./threads.ts";

/** Covers a difference between the clocks, and messages that Slack lists late. */
const OVERLAP_MS = 60_000;
/** Slack cannot list a channel's new replies, only each thread's latest. Threads this recent are looked at. */
const THREAD_AGE_MS = 30 * 24 * 3_600_000;
/** Slack allows 50 a minute for each method; the rest is left for answering people. */
const CALLS_PER_MINUTE = 40;
const ATTEMPTS = 5;
const READ_SCOPES = { public_channel: "channels", private_channel: "groups", mpim: "mpim", im: "im" };

/** Gives the sweep that emits what was said since the last one, in every conversation that the bot is in. */
export function createCatchUp(slack: Slack, signal: AbortSignal): () => Promise<void> {
  const patient = { ...slack, call: patientCall(slack.call, signal) };
  const { context } = slack;
  return async () => {
    const startedAt = new Date().toISOString();
    const known = (await context.knownThreads()).filter(
      ({ activeAt }) => Date.parse(activeAt) > Date.now() - THREAD_AGE_MS,
    );
    const channels = new Set([...known.map(({ source }) => idOf(source)), ...(await listChannels(patient))]);

    // What was said in a channel long before the bot joined it is not answered.
    const joinedAfter = (await context.cursors.get("channels")) ?? context.firstStartedAt;
    const cursors = new Map<string, string>();
    for (const channel of channels) {
      const cursor = await context.cursors.get(`channel:${channel}`);
      if (!cursor) await context.cursors.set(`channel:${channel}`, joinedAfter);
      cursors.set(channel, cursor ?? joinedAfter);
    }
    await context.cursors.set("channels", startedAt);

    for (const [channel, cursor] of cursors) {
      const since = Math.max(Date.parse(cursor) - OVERLAP_MS, Date.parse(context.firstStartedAt));
      const threads = known.filter(({ source }) => idOf(source) === channel).map(({ ref }) => placeOf(ref).ts);
      try {
        await sweepChannel(patient, channel, since, threads);
        await context.cursors.set(`channel:${channel}`, startedAt);
      } catch (error) {
        signal.throwIfAborted();
        // A channel that the bot has left is still the source of known threads.
        const isGone = /^(not_in_channel|channel_not_found)$/.test(slackCode(error) ?? "");
        if (!isGone) context.log.warn({ err: error, channel }, "could not look for missed messages; will try again");
      }
    }
  };
}

async function sweepChannel(slack: Slack, channel: string, since: number, knownThreads: string[]): Promise<void> {
  const top = await readMessages(slack.call, "history", { channel, oldest: tsOf(since - THREAD_AGE_MS) });
  const listed = new Set(top.map(({ ts }) => ts));
  const moved = top
    .filter(({ latest_reply, reply_count }) => (latest_reply ? msOf(latest_reply) >= since : reply_count > 0))
    .map(({ ts }) => ts);

  // A reply that was also sent to the channel is emitted with its thread, in its place there.
  const broadcasts = top.filter(({ ts, thread_ts }) => thread_ts && thread_ts !== ts);
  await emitSince(
    slack,
    channel,
    since,
    top.filter((message) => !broadcasts.includes(message)),
  );
  const echoed = broadcasts.filter(({ ts }) => msOf(ts) >= since).flatMap(({ thread_ts }) => thread_ts ?? []);

  for (const ts of new Set([...moved, ...echoed, ...knownThreads.filter((ts) => !listed.has(ts))])) {
    const thread = await readMessages(slack.call, "replies", { channel, ts }).catch((error: unknown) => {
      if (slackCode(error) === "thread_not_found") return [];
      throw error;
    });
    await emitSince(
      slack,
      channel,
      since,
      thread.filter((message) => !listed.has(message.ts) || message.ts !== ts),
    );
  }
}

async function emitSince({ self, context }: Slack, channel: string, since: number, messages: Message[]): Promise<void> {
  for (const message of messages.filter(isSpoken)) {
    if (msOf(message.ts) >= since) await context.emit(commentEvent(self, channel, message));
    if (message.edited && msOf(message.edited.ts) >= since && !isOwn(self, message))
      await context.emit(editEvent(self, channel, message, message.ts));
  }
}

async function listChannels({ call, self, context }: Slack): Promise<string[]> {
  // Asking for one kind without its scope fails the whole call.
  const types = Object.entries(READ_SCOPES).filter(([, scope]) => mayUse(self, `${scope}:read`));
  const args = { types: types.map(([type]) => type).join(), exclude_archived: true };
  const channelSchema = z.object({ id: z.string(), is_member: z.boolean().default(true) });
  // The second lists the whole workspace, so it is only for where the first is refused.
  for (const method of ["users.conversations", "conversations.list"]) {
    try {
      const channels = await readPages(call, method, args, "channels", channelSchema);
      return channels.filter((channel) => channel.is_member).map(({ id }) => id);
    } catch (error) {
      if (!isPermanent(error)) throw error;
      context.log.warn(`could not list the channels to check for missed messages: ${error.message}`);
    }
  }
  return [];
}

/** Keeps under Slack's rate limits and waits out passing faults, so that a long sweep need not start over. */
function patientCall(call: Call, signal: AbortSignal): Call {
  const throttled = new Map<string, Call>();
  return async (method, args) => {
    const paced = throttled.get(method) ?? pThrottle({ limit: CALLS_PER_MINUTE, interval: 60_000, signal })(call);
    throttled.set(method, paced);
    for (let attempt = 1; ; attempt++) {
      signal.throwIfAborted();
      try {
        return await paced(method, args);
      } catch (error) {
        const passes = error instanceof PlatformError && ["rate_limited", "unavailable"].includes(error.kind);
        if (!passes || attempt === ATTEMPTS) throw error;
        await delay(error.retryAfterMs ?? 250 * 2 ** attempt, undefined, { signal });
      }
    }
  };
}
