import { once, setMaxListeners } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import pRetry from "p-retry";
import type { Config } from "../core/config/schema.ts";
import { codeOf, UserError } from "../core/errors.ts";
import type { Settings } from "../core/settings.ts";
import { openDatabase } from "../queue/database.ts";
import { createApp } from "./api/app.ts";
import { syncSchedules } from "./autopilots/schedule.ts";
import { autopilotWebhooks, checkWebhookSecrets } from "./autopilots/webhook.ts";
import type { Bot } from "./bot.ts";
import { reconsiderAllBudgets } from "./budgets/spent.ts";
import { doChores } from "./chores.ts";
import { type BotOptions, createBot } from "./create-bot.ts";
import { acceptDaemons } from "./hosts/daemon-server.ts";

/** A platform that is slow to open its socket holds up the start for no longer than this. */
const LISTENING_WAIT_MS = 10_000;

export async function startBot(options: BotOptions): Promise<{ url: string; stop(): Promise<void> }> {
  const { settings, config, log } = options;
  const bot = createBot(await openDatabase(settings, log), options);
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const background: Promise<void>[] = [];
  let ready = false;

  const { app, runApi } = createApp(bot, settings, () => ready);
  app.route("/", autopilotWebhooks(bot, settings.env));
  const server = createServer(getRequestListener(app.fetch));
  const dropDaemons = acceptDaemons(bot, server, settings, runApi);

  async function stop(): Promise<void> {
    ready = false;
    stopping.abort();
    server.close();
    server.closeAllConnections();
    dropDaemons();
    bot.connectors.stop();
    await Promise.all([...background, bot.intake.stop(), bot.outbox.stop(), bot.timers.stop(), bot.skills.close()]);
    await bot.db.close();
  }

  try {
    // Connectors first: a reply that is recorded while its connector is missing would never be posted.
    await prepareFor(bot, config.current);
    await applyAutopilots(bot, settings);
    await listen(server, settings);
  } catch (error) {
    await stop();
    throw error;
  }
  config.prepareWith((next) => prepareFor(bot, next));
  config.onChange(() => {
    bot.db.signals.send([["work", ""]]);
    void reconsiderAllBudgets(bot);
    pRetry(() => applyAutopilots(bot, settings), { signal: stopping.signal, unref: true }).catch((error) => {
      if (!stopping.signal.aborted) log.error({ err: error }, "the autopilots keep their old schedules");
    });
  });
  await reconsiderAllBudgets(bot);

  const listening = new Promise<void>((resolve) => {
    const duty = { perform: (signal: AbortSignal) => bot.connectors.listen(signal, resolve), onStandby: resolve };
    background.push(bot.db.lead(duty, stopping.signal));
  });
  await Promise.race([listening, delay(LISTENING_WAIT_MS, undefined, { ref: false })]);
  background.push(doChores(bot, stopping.signal));
  ready = true;
  return { url: urlOf(server), stop };
}

/** Loads the skills and starts the connectors that a configuration needs. */
async function prepareFor(bot: Bot, config: Config): Promise<void> {
  const agents = Object.values(config.agents);
  // A value written into the file is as secret as one that the host fills in.
  const variables = [...agents, ...Object.values(config.projects)].flatMap(({ env }) => Object.entries(env));
  bot.redactor.addVariables(variables.filter(([, value]) => !value.includes("${")));
  await bot.skills.load(
    agents.flatMap((agent) => agent.skills),
    bot.config.directory,
  );
  await bot.connectors.apply(config.connectors);
}

function applyAutopilots(bot: Bot, { env }: Settings): Promise<void> {
  checkWebhookSecrets(bot, env);
  return syncSchedules(bot);
}

async function listen(server: Server, { host, port }: Settings): Promise<void> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new UserError(
      codeOf(error) === "EADDRINUSE"
        ? `Port ${port} on ${host} is already in use. Stop what is using it, or set CREWLINE_PORT to another.`
        : `Cannot listen on ${host}:${port} (${codeOf(error)}). Check CREWLINE_HOST and CREWLINE_PORT.`,
    );
  }
}

function urlOf(server: Server): string {
  const { address, family, port } = server.address() as AddressInfo;
  if (address === "0.0.0.0" || address === "::") return `http://127.0.0.1:${port}`;
  return `http://${family === "IPv6" ? `[${address}]` : address}:${port}`;
}
