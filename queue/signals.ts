import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { PgBoss } from "pg-boss";
import type { Logger } from "../core/log.ts";
import type { Sql } from "./sql.ts";

/** Hints between bots, each with one string. Nothing depends on one arriving. */
export interface SignalEvents {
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
      const [sender, type, subject] = JSON.parse(payload) as [string, ...Signal];
      if (sender !== self) events.emit(type, subject);
    },
    () => events.emit("work", ""),
  );
  return {
    events,
    send(signals) {
      const distinct = new Map(signals.map((signal) => [JSON.stringify([self, ...signal]), signal]));
      for (const [type, subject] of distinct.values()) events.emit(type, subject);
      if (!shared || distinct.size === 0) return;
      const payloads = [...distinct.keys()];
      shared.sql`select pg_notify(${shared.channel}, payload) from unnest(${payloads}::text[]) payload`.catch((error) =>
        log.debug({ err: error }, "could not signal other bots"),
      );
    },
    close: async () => listener?.close(),
  };
}
