import { once } from "node:events";
import {
  Client,
  type ClientOptions,
  Events,
  GatewayCloseCodes,
  GatewayIntentBits,
  Options,
  SimpleShardingStrategy,
} from "discord.js";
import pRetry from "p-retry";
import { messageOf } from "../../core/errors.ts";
import type { ConnectorContext } from "../connector.ts";
import { restOptions } from "./api.ts";
import { waitToLogIn } from "./login-backoff.ts";

const INTENTS = [
  GatewayIntentBits.Guilds,
  GatewayIntentBits.GuildMessages,
  GatewayIntentBits.DirectMessages,
  GatewayIntentBits.MessageContent,
];

const TURN_ON_MESSAGE_CONTENT = "Turn on Message Content Intent on the Bot page of Discord's developer portal.";

const FIXES: Record<number, string> = {
  [GatewayCloseCodes.AuthenticationFailed]: "Check DISCORD_BOT_TOKEN.",
  [GatewayCloseCodes.DisallowedIntents]: TURN_ON_MESSAGE_CONTENT,
};

interface Gateway {
  token: string;
  apiUrl: string | undefined;
  context: ConnectorContext;
  onEvent(name: string, data: unknown): void;
}

/** Holds the socket until `signal` aborts. The SDK resumes and reconnects; where it gives up, a new client starts. */
export async function holdGateway(gateway: Gateway, signal: AbortSignal): Promise<void> {
  await pRetry(() => runClient(gateway, signal), {
    retries: Number.POSITIVE_INFINITY,
    maxTimeout: 300_000,
    signal,
    onFailedAttempt({ error }) {
      if (!signal.aborted) gateway.context.log.error(`The Discord gateway failed; will try again. ${error.message}`);
    },
  }).catch(() => {});
}

async function runClient(gateway: Gateway, signal: AbortSignal): Promise<void> {
  const { token, context, onEvent } = gateway;
  const ended = new AbortController();
  const client = new Client(clientOptions(gateway, ended.signal));
  client.on(Events.Raw, ({ t, d }: { t: string; d: unknown }) => onEvent(t, d));
  client.on(Events.Error, (error) => context.log.warn({ err: error }, "the Discord client met an error"));
  try {
    await Promise.race([
      once(signal, "abort", { signal: ended.signal }),
      new Promise((_, fail) => {
        client.on(Events.ShardDisconnect, ({ code }) => fail(new Error(FIXES[code] ?? `It closed with code ${code}.`)));
        // A plain Error, since p-retry would give up on a TypeError.
        client.login(token).catch((error: unknown) => fail(new Error(messageOf(error))));
      }),
    ]);
  } finally {
    ended.abort();
    await client.destroy();
  }
}

function clientOptions({ apiUrl, context }: Gateway, ended: AbortSignal): ClientOptions {
  /** The SDK has no way to stop a reconnect that it has planned, so after the end its steps never finish. */
  async function unlessEnded<Result>(step: () => Result | PromiseLike<Result>): Promise<Result> {
    const outcome = ended.aborted ? undefined : Promise.resolve(step());
    await outcome?.catch(() => {});
    return ended.aborted || !outcome ? new Promise(() => {}) : outcome;
  }

  return {
    intents: INTENTS,
    rest: restOptions(apiUrl),
    // Events are read raw, in the shape that sweeps get too.
    makeCache: Options.cacheWithLimits({ MessageManager: 0, GuildMessageManager: 0, DMMessageManager: 0 }),
    ws: {
      buildIdentifyThrottler: () => ({ waitForIdentify: () => unlessEnded(() => waitToLogIn(context, ended)) }),
      buildStrategy(manager) {
        const { retrieveSessionInfo } = manager.options;
        manager.options.retrieveSessionInfo = (shard) => unlessEnded(() => retrieveSessionInfo(shard));
        return new SimpleShardingStrategy(manager);
      },
    },
  };
}
