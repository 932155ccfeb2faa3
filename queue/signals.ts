import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { PgBoss } from "pg-boss";
import type { Logger } from "../core/log.ts";
import type { Sql } from "./sql.ts";

/** Postgres refuses a notification of 8,000 bytes. */
const MAX_PAYLOAD_BYTES = 7900;

/** Hints between bots, each with one string. Nothing depends on one arriving. */
interface SignalEvents {
  /** A run of this agent may be claimable; of any agent, if empty. */
  work: [agent: string];
  /** This active run was ended by the bot, and its host should kill it. */
  cancel: [run: string];
  /** This active run has a steer, or the answer to an approval. */
  attend: [run: string];
  /** This host's token was revoked. */
  revoked: [hostName: string];
  /** This thread's comments or runs changed. */
  thread: [ref: string];
  /** This run has new events, or has ended. */
  run: [run: string];
}

export type Signal = [type: keyof SignalEvents, subject: string];

export interface Signals {
  events: EventEmitter<SignalEvents>;
  send(signals: Signal[]): void;
  close(): Promise<void>;
}

/** Signals reach this bot at once, and other bots through `NOTIFY` where the database is `shared`. */
export async function openSignals(
  shared: { boss: PgBoss; sql: Sql; channel: string } | undefined,
  log: Logger,
): Promise<Signals> {
  const events = new EventEmitter<SignalEvents>().setMaxListeners(0);
  const self = randomUUID();
  const listener = await shared?.boss.getDb().listen?.(
    shared.channel,
    (payload) => {
      if (payload.startsWith(self)) return;
      for (const line of payload.split("\n").slice(1)) events.emit(...(JSON.parse(line) as Signal));
    },
    () => events.emit("work", ""),
  );
  return {
    events,
    send(signals) {
      const distinct = new Map(signals.map((signal) => [JSON.stringify(signal), signal]));
      for (const [type, subject] of distinct.values()) events.emit(type, subject);
      if (!shared || distinct.size === 0) return;
      const payloads = pack(self, distinct.keys());
      shared.sql`select pg_notify(${shared.channel}, payload) from unnest(${payloads}::text[]) payload`.catch((error) =>
        log.debug({ err: error }, "could not signal other bots"),
      );
    },
    close: async () => listener?.close(),
  };
}

/** As few payloads as will hold the lines, each headed by its sender. */
function pack(sender: string, lines: Iterable<string>): string[] {
  const payloads: string[] = [];
  let room = 0;
  for (const line of lines) {
    const bytes = Buffer.byteLength(line) + 1;
    if (bytes > room) {
      payloads.push(sender);
      room = MAX_PAYLOAD_BYTES;
    }
    payloads[payloads.length - 1] += `\n${line}`;
    room -= bytes;
  }
  return payloads;
}
