import { join } from "node:path";
import type { LiveConfig } from "../core/config/schema.ts";
import type { Logger } from "../core/log.ts";
import type { Redactor } from "../core/redaction.ts";
import type { Settings } from "../core/settings.ts";
import type { Database } from "../queue/database.ts";
import { createSkillCatalogue } from "../skills/catalogue.ts";
import type { Bot } from "./bot.ts";
import { connectorContext } from "./connector-context.ts";
import { createConnectors } from "./connectors.ts";
import { createAccessCheck } from "./intake/access.ts";
import { intakeWork } from "./intake/intake-lanes.ts";
import { createLanes } from "./lanes.ts";
import { createMetrics } from "./monitoring/metrics.ts";
import { outboxWork } from "./outbox/outbox-lanes.ts";
import { timerWork } from "./timers/handlers.ts";

export interface BotOptions {
  settings: Settings;
  config: LiveConfig;
  log: Logger;
  redactor: Redactor;
}

/** Wires the bot's parts together, and starts none of them. */
export function createBot(db: Database, { settings, config, log, redactor }: BotOptions): Bot {
  const connectors = createConnectors((platform) => connectorContext(bot, platform, settings.env), log);
  const bot: Bot = {
    db,
    config,
    log,
    redactor,
    connectors,
    metrics: createMetrics(db.sql),
    skills: createSkillCatalogue({ cacheDirectory: join(settings.home, "skills"), log }),
    access: createAccessCheck(connectors, config),
    intake: createLanes(
      intakeWork(() => bot),
      log,
    ),
    outbox: createLanes(
      outboxWork(() => bot),
      log,
    ),
    timers: createLanes(
      timerWork(() => bot),
      log,
    ),
    trackerWrites: new Map(),
  };
  return bot;
}
