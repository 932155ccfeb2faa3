import type { Config, LiveConfig } from "../core/config/schema.ts";
import type { Logger } from "../core/log.ts";
import type { Redactor } from "../core/redaction.ts";
import type { Database, Transaction } from "../queue/database.ts";
import type { SkillCatalogue } from "../skills/catalogue.ts";
import type { Connectors } from "./connectors.ts";
import type { AccessCheck } from "./intake/access.ts";
import type { Lanes } from "./lanes.ts";
import type { Metrics } from "./monitoring/metrics.ts";

/** What the bot's parts share. */
export interface Bot {
  db: Database;
  config: LiveConfig;
  connectors: Connectors;
  skills: SkillCatalogue;
  access: AccessCheck;
  intake: Lanes;
  outbox: Lanes;
  timers: Lanes;
  /** Crewline's own changes to a tracker that are not in the mirror yet, each with its thread if that is known. */
  trackerWrites: Map<Promise<unknown>, string | undefined>;
  metrics: Metrics;
  log: Logger;
  redactor: Redactor;
}

/** A transaction, with the configuration as it was when that began. No platform is called inside one. */
export interface Tx extends Transaction {
  bot: Bot;
  config: Config;
}

export function inTransaction<Result>(bot: Bot, work: (tx: Tx) => Promise<Result>): Promise<Result> {
  return bot.db.transaction((tx) => work({ ...tx, bot, config: bot.config.current }));
}
