import { EventEmitter, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { WebSocket } from "ws";
import { messageOf, UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import {
  type botMethods,
  DAEMON_PATH,
  daemonMethods,
  HEARTBEAT_MS,
  type Host,
  MAX_MESSAGE_BYTES,
  PROTOCOL_VERSION,
} from "../../core/protocol/methods.ts";
import { connectPeer, type Handlers, type Peer } from "../../core/protocol/peer.ts";
import type { WorkspaceSettings } from "../host/host-settings.ts";

export type Bot = Peer<typeof botMethods>;

/** A link that leaves a heartbeat unanswered for this many intervals is half-open. */
const MISSED_BEATS = 5;
const FIRST_RETRY_MS = 50;
const LONGEST_RETRY_MS = 2000;

interface LinkEvents {
  /** The bot answered `hello`. */
  up: [];
  /** A connection failed or ended; another follows. */
  down: [];
  /** The bot turned this daemon away, and nothing more is tried. */
  refused: [UserError];
  work: [];
  cancel: [run: string];
  attend: [run: string];
}

/** The connection to one workspace's bot, redialled until it is closed or refused. */
export class Link extends EventEmitter<LinkEvents> {
  /** Set while the link is up. */
  bot?: Bot;
  readonly #workspace: WorkspaceSettings;
  readonly #report: () => { host: Host; runs: string[] };
  readonly #log: Logger;
  readonly #closed = new AbortController();
  #socket?: WebSocket;

  constructor(workspace: WorkspaceSettings, report: () => { host: Host; runs: string[] }, log: Logger) {
    super();
    this.setMaxListeners(0);
    this.#workspace = workspace;
    this.#report = report;
    this.#log = log;
  }

  async dial(): Promise<void> {
    const { url } = this.#workspace;
    const { signal } = this.#closed;
    let failures = 0;
    this.on("up", () => {
      this.#log[failures > 0 ? "info" : "debug"](`Connected to the bot at ${url()}.`);
      failures = 0;
    });
    while (!signal.aborted) {
      const error = await this.#connect().catch((thrown: unknown) => thrown);
      if (signal.aborted) return;
      if (error instanceof UserError) return void this.emit("refused", error);
      if (failures === 0)
        this.#log.warn(`No link to the bot at ${url()} (${messageOf(error)}). Trying until it answers.`);
      this.emit("down");
      await backOff(failures++, signal).catch(() => {});
    }
  }

  /** Calls that are repeated, across reconnections, until the bot answers or refuses or `signal` aborts. */
  persistent(until: AbortSignal): Bot {
    return {
      call: async (name, params) => {
        for (let failures = 0; ; failures++) {
          const bot = await this.whenUp(until);
          try {
            return await bot.call(name, params);
          } catch (error) {
            if (error instanceof UserError) throw error;
            this.#log.debug({ err: error }, `${name} failed and will be repeated`);
            await backOff(failures, until);
          }
        }
      },
    };
  }

  async whenUp(until: AbortSignal): Promise<Bot> {
    until.throwIfAborted();
    while (!this.bot) await once(this, "up", { signal: until });
    return this.bot;
  }

  /** Tells the bot how the host is, and learns which runs to drop. */
  async beat(): Promise<void> {
    try {
      for (const run of (await this.bot?.call("heartbeat", this.#report()))?.cancel ?? []) this.emit("cancel", run);
    } catch (error) {
      this.#log.debug({ err: error }, "a heartbeat failed");
    }
  }

  close(): void {
    this.#closed.abort();
    this.#socket?.terminate();
  }

  /** Lasts as long as one connection, and rejects with why it ended. */
  async #connect(): Promise<never> {
    const socket = this.#open();
    let answered = false;
    let missed = 0;
    const timer = setInterval(async () => {
      if (!answered) return void (++missed >= MISSED_BEATS && socket.terminate());
      answered = false;
      missed = 0;
      await this.beat();
      answered = true;
    }, HEARTBEAT_MS);
    try {
      const ended = this.#ending(socket);
      const bot = this.#serve(socket);
      await Promise.race([ended, once(socket, "open")]);
      const { cancel } = await bot.call("hello", { ...this.#report(), protocol: PROTOCOL_VERSION });
      for (const run of cancel) this.emit("cancel", run);
      answered = true;
      this.bot = bot;
      this.emit("up");
      return await ended;
    } finally {
      this.bot = undefined;
      clearInterval(timer);
      socket.terminate();
    }
  }

  #open(): WebSocket {
    const { url, token } = this.#workspace;
    if (!/^[\x20-\x7e]+$/.test(token)) throw this.#wrongToken();
    this.#socket = new WebSocket(url().replace(/\/+$/, "") + DAEMON_PATH, {
      headers: { authorization: `Bearer ${token}` },
      maxPayload: MAX_MESSAGE_BYTES,
      perMessageDeflate: false,
    });
    return this.#socket;
  }

  #serve(socket: WebSocket): Bot {
    const handlers: Handlers<typeof daemonMethods> = {
      work: async () => {
        this.emit("work");
        return null;
      },
      attend: async ({ run }) => {
        this.emit("attend", run);
        return null;
      },
      cancel: async ({ run }) => {
        this.emit("cancel", run);
        return null;
      },
    };
    return connectPeer(socket, daemonMethods, handlers, this.#log);
  }

  #ending(socket: WebSocket): Promise<never> {
    return new Promise((_resolve, reject) => {
      socket.on("unexpected-response", (_request, { statusCode }) =>
        reject(statusCode === 401 ? this.#wrongToken() : new Error(`it answered with HTTP ${statusCode}`)),
      );
      socket.on("error", reject);
      socket.on("close", () => reject(new Error("the connection closed")));
    });
  }

  #wrongToken(): UserError {
    const { url, tokenSetting } = this.#workspace;
    return new UserError(
      `The bot at ${url()} does not accept this daemon's token. Set ${tokenSetting} to the bot's daemon token.`,
    );
  }
}

/** With jitter, so that a bot's daemons do not all return at one moment. */
function backOff(failures: number, signal: AbortSignal): Promise<void> {
  const longest = Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS);
  return delay(longest * (0.5 + Math.random() / 2), undefined, { signal });
}
