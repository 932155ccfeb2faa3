import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { recordBotUrl, recordPublicUrl } from "../core/bot-url.ts";
import { disownDatabaseAtFirstRun, OTHERS_DATABASE } from "../core/database-url.ts";
import { readEnvironment } from "../core/environment.ts";
import { messageOf, UserError } from "../core/errors.ts";
import { tryLockFile } from "../core/lock.ts";
import { createLogger, type Logger } from "../core/log.ts";
import { createRedactor, type Redactor } from "../core/redaction.ts";
import { loadSettings, type Settings } from "../core/settings.ts";
import { botClient } from "./client.ts";
import { type Ending, watchForEnding } from "./ending.ts";
import { EXIT } from "./exit-codes.ts";
import { DEFAULT_THREAD } from "./input.ts";
import { flushOutput, print, printAside, toJson } from "./output.ts";

export type ServeMode = "start" | "bot" | "daemon";

interface Serving {
  settings: Settings;
  log: Logger;
  redactor: Redactor;
  ending: Ending;
  /** What to undo on the way out, in the order that it was started. */
  stops: (() => unknown)[];
}

/** Serves until a signal, then stops the daemon before the bot, which must hear its last reports. */
export async function serve(mode: ServeMode, { json, chat }: { json: boolean; chat: boolean }): Promise<never> {
  const environment = readEnvironment();
  if (mode === "start" && disownDatabaseAtFirstRun(environment)) printAside(OTHERS_DATABASE);
  const settings = loadSettings(environment);
  const chatting = chat && !json && holdsTerminal();
  const redactor = createRedactor(settings.secrets);
  const log = createLogger(chatting && !settings.env.CREWLINE_LOG_LEVEL ? "warn" : settings.logLevel, redactor);
  const serving: Serving = { settings, redactor, log, ending: watchForEnding(), stops: [] };

  async function work(): Promise<void> {
    const { url, starter } = await startParts(mode, serving);
    const ready = mode === "daemon" ? `Crewline is ready to run agents for ${url}` : `Crewline is ready at ${url}`;
    print(json ? toJson({ url }) : ready);
    const client = botClient(url, settings.adminToken);
    if (starter) await (await import("./first-run/demo.ts")).runDemo(client, starter, json);
    if (!chatting) return serving.ending.begun;
    const leaving = new AbortController();
    serving.stops.push(() => leaving.abort());
    await (await import("./chat.ts")).chatOnTerminal(client, DEFAULT_THREAD, leaving.signal);
  }

  try {
    await Promise.race([work(), serving.ending.begun]);
  } catch (error) {
    if (error instanceof Error)
      Object.assign(error, redactor.redactJson({ message: error.message, stack: error.stack }));
    await stopParts(serving);
    throw error;
  }
  const clean = await stopParts(serving);
  await flushOutput();
  // A platform's SDK can leave a timer behind.
  process.exit(clean ? EXIT.ok : EXIT.failed);
}

async function startParts(mode: ServeMode, serving: Serving): Promise<{ url: string; starter?: string[] }> {
  const { settings, stops } = serving;
  if (mode === "start") stops.push(lockHome(settings.home));
  const starter = mode === "start" ? (await import("./first-run/starter.ts")).writeStarter(settings) : undefined;
  if (starter) printAside(`There was no configuration, so a starter crew is now in ${settings.configPath}.`);
  if (mode !== "daemon") recordPublicUrl(settings);
  const url = mode === "daemon" ? settings.url : await startBotPart(serving);
  if (mode === "start") await startDaemonPart({ ...serving, settings: { ...settings, url } }, true);
  if (mode === "daemon") await startDaemonPart(serving, false);
  else stops.push(recordBotUrl(settings.home, url));
  return { url, starter };
}

async function startDaemonPart({ settings, log, redactor, ending, stops }: Serving, besideBot: boolean): Promise<void> {
  const { startDaemon } = await import("../daemon/start-daemon.ts");
  const daemon = await startDaemon({ settings, log, redactor, besideBot });
  daemon.refused.then(ending.fail);
  stops.push(() => Promise.race([daemon.stop({ drain: ending.patient }), ending.hurried.then(() => daemon.stop())]));
}

async function startBotPart({ settings, log, redactor, stops }: Serving): Promise<string> {
  const { watchConfig } = await import("../core/config/watch.ts");
  const config = await watchConfig(settings.configPath, log);
  stops.push(() => config.close());
  const { startBot } = await import("../bot/start-bot.ts");
  const bot = await startBot({ settings, config, log, redactor });
  stops.push(() => bot.stop());
  return bot.url;
}

async function stopParts({ stops, log }: Serving): Promise<boolean> {
  let clean = true;
  for (let stop = stops.pop(); stop; stop = stops.pop()) {
    try {
      await stop();
    } catch (error) {
      log.error({ err: error }, `Stopping failed: ${messageOf(error)}`);
      clean = false;
    }
  }
  return clean;
}

function lockHome(home: string): () => void {
  const release = tryLockFile(join(home, "start.lock"));
  if (release) return release;
  throw new UserError(
    `Crewline is already running with the home ${home}. Talk to it with \`crewline chat\`, or give this one its own CREWLINE_HOME and CREWLINE_PORT.`,
  );
}

/** The shell would suspend `crewline start &` for touching the terminal. */
function holdsTerminal(): boolean {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return false;
  const { stdout } = spawnSync("ps", ["-o", "stat=", "-p", String(process.pid)], { encoding: "utf8" });
  return !stdout || stdout.includes("+");
}
