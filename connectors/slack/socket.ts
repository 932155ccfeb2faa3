import { setTimeout as delay } from "node:timers/promises";
import { SocketModeClient } from "@slack/socket-mode";
import { messageOf } from "../../core/errors.ts";
import { REQUEST_TIMEOUT_MS } from "../connector.ts";
import { clientOptions, sdkLogger } from "./api.ts";
import type { Slack } from "./login.ts";
import type { Receive } from "./pushes.ts";

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 30_000;
/** The SDK's five seconds would drop a sound connection whenever this machine is busy. */
const PONG_TIMEOUT_MS = 20_000;

interface SocketOptions {
  appToken: string;
  receive: Receive;
  signal: AbortSignal;
  /** Called when an attempt to connect has ended, well or badly. */
  onAttempt(connected: boolean): void;
}

interface Envelope {
  body: Record<string, unknown>;
  ack(answer?: object): Promise<void>;
}

/** Holds a Socket Mode connection until `signal` aborts. The SDK's own reconnecting gives up at the first 502. */
export async function holdSocket(slack: Slack, options: SocketOptions): Promise<void> {
  const { signal } = options;
  let waitMs = FIRST_RETRY_MS;
  while (!signal.aborted) {
    const startedAt = Date.now();
    try {
      await holdOneConnection(slack, options);
      if (Date.now() - startedAt > LAST_RETRY_MS) waitMs = FIRST_RETRY_MS;
    } catch (error) {
      if (!signal.aborted) slack.context.log.warn(`could not open Slack's socket; will try again: ${messageOf(error)}`);
      options.onAttempt(false);
    }
    await delay(waitMs, undefined, { signal }).catch(() => {});
    waitMs = Math.min(waitMs * 2, LAST_RETRY_MS);
  }
}

async function holdOneConnection({ config, context }: Slack, options: SocketOptions): Promise<void> {
  const { log } = context;
  const client = new SocketModeClient({
    appToken: options.appToken,
    autoReconnectEnabled: false,
    clientPingTimeout: PONG_TIMEOUT_MS,
    clientOptions: clientOptions(config.api_url, log),
    logger: sdkLogger(log),
  });
  client.on("slack_event", ({ body, ack }: Envelope) => {
    options
      .receive(body)
      .then(ack)
      .catch((error: unknown) => log.warn({ err: error }, "could not take an event; Slack will send it again"));
  });
  const closed = new Promise((resolve) => client.once("disconnected", resolve));
  const close = (): void => void client.disconnect();
  options.signal.addEventListener("abort", close);
  const silence = setTimeout(close, 2 * REQUEST_TIMEOUT_MS);
  try {
    // The SDK rejects with nothing when the socket closes before Slack's greeting.
    await client.start().catch((error: unknown) => Promise.reject(error ?? new Error("it closed at once")));
    clearTimeout(silence);
    options.onAttempt(true);
    await closed;
  } finally {
    clearTimeout(silence);
    options.signal.removeEventListener("abort", close);
  }
}
