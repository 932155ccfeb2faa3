import { once } from "node:events";
import { type SessionInfo, WebSocketManager, type WebSocketManagerOptions, WebSocketShardEvents } from "@discordjs/ws";
import { GatewayIntentBits, REST } from "discord.js";
import pRetry from "p-retry";
import { messageOf } from "../../core/errors.ts";
import type { ConnectorContext } from "../connector.ts";
import { restOptions } from "./api.ts";
import { waitToLogIn } from "./login-backoff.ts";

const { Guilds, GuildMessages, DirectMessages, MessageContent } = GatewayIntentBits;

export const ENABLE_INTENT = "Turn on Message Content Intent on the Bot page of Discord's developer portal.";

const FIXES: Record<string, string> = {
  "Authentication failed": "Check DISCORD_BOT_TOKEN.",
  "Used disallowed intents": ENABLE_INTENT,
};

interface Gateway {
  token: string;
  apiUrl: string | undefined;
  context: ConnectorContext;
  onEvent(name: string, data: unknown): void;
}

/**
 * Holds the socket until `signal` aborts. The SDK resumes and reconnects; after an error it is started afresh.
 * Its `Client` is left out: that builds caches which nothing here reads, and throws uncaught on an event it misreads.
 */
export async function holdGateway(gateway: Gateway, signal: AbortSignal): Promise<void> {
  await pRetry(() => runUntilError(gateway, signal), {
    retries: Number.POSITIVE_INFINITY,
    maxTimeout: 120_000,
    signal,
    onFailedAttempt({ error: { message } }) {
      if (!signal.aborted) gateway.context.log.error(`Discord's gateway failed: ${message}. ${FIXES[message] ?? ""}`);
    },
  }).catch(() => {});
}

async function runUntilError({ token, apiUrl, context, onEvent }: Gateway, signal: AbortSignal): Promise<void> {
  const ended = new AbortController();
  const manager = new WebSocketManager({
    token,
    intents: Guilds | GuildMessages | DirectMessages | MessageContent,
    rest: new REST({ ...restOptions(apiUrl), hashSweepInterval: 0, handlerSweepInterval: 0 }).setToken(token),
    ...sessionSteps(context, ended.signal),
  });
  manager.on(WebSocketShardEvents.Dispatch, ({ data }) => onEvent(data.t, data.d));
  const failed = new Promise((resolve) => {
    manager.on(WebSocketShardEvents.Error, ({ error }) => resolve(error));
    manager.connect().catch(resolve);
  });
  const cause = await Promise.race([failed, once(signal, "abort", { signal: ended.signal })]);
  ended.abort();
  // Closing waits for an answer, which a dead connection never gives.
  Promise.resolve(manager.destroy()).catch(() => {});
  throw new Error(messageOf(cause));
}

type SessionSteps = Pick<
  WebSocketManagerOptions,
  "buildIdentifyThrottler" | "retrieveSessionInfo" | "updateSessionInfo"
>;

/** The SDK has no way to stop a reconnect that it has planned, so after the end these steps of it never finish. */
function sessionSteps(context: ConnectorContext, ended: AbortSignal): SessionSteps {
  const sessions = new Map<number, SessionInfo | null>();
  const never = (): Promise<never> => new Promise(() => {});
  return {
    retrieveSessionInfo: (shard) => (ended.aborted ? never() : (sessions.get(shard) ?? null)),
    updateSessionInfo: (shard, session) => void sessions.set(shard, session),
    buildIdentifyThrottler: () => ({
      async waitForIdentify(_shard, closed) {
        await waitToLogIn(context, AbortSignal.any([ended, closed])).catch((error: unknown) => {
          if (ended.aborted || closed.aborted) return never();
          context.log.warn({ err: error }, "could not count this Discord login");
        });
      },
    }),
  };
}
