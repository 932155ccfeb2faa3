import { once } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import { WebSocket } from "ws";
import { findBotUrl } from "../../core/bot-url.ts";
import { codeOf, messageOf } from "../../core/errors.ts";
import { DAEMON_PATH } from "../../core/protocol/methods.ts";
import type { Settings } from "../../core/settings.ts";
import type { WorkspaceSettings } from "../../daemon/host/host-settings.ts";
import { botClient, type Gives } from "../client.ts";
import { type Finding, failed, ok, skipped, warning } from "./finding.ts";

const TIMEOUT_MS = 10_000;

export interface BotState {
  finding: Finding;
  /** Set if the bot runs, is ready and takes the admin token. */
  hosts?: Gives<"GET /api/hosts">;
}

export function checkBot(settings: Settings): Promise<BotState> {
  return askBot(settings).catch((error: unknown) => ({ finding: failed(messageOf(error)) }));
}

async function askBot(settings: Settings): Promise<BotState> {
  const url = findBotUrl(settings, "admin-token");
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  let answer: Response;
  try {
    answer = await fetch(`${url}/healthz`, { signal });
  } catch (error) {
    const cause = codeOf((error as Error).cause) ?? messageOf(error);
    if (cause === "ECONNREFUSED" && !settings.env.CREWLINE_URL)
      return { finding: skipped("It is not running. Start it with `crewline start`.") };
    return { finding: failed(`Nothing answers at ${url} (${cause}). Start the bot, or correct CREWLINE_URL.`) };
  }
  const { ready } = Object(await answer.json().catch(() => undefined));
  if (ready === undefined)
    return { finding: failed(`Another program answers at ${url}. Set CREWLINE_PORT to a free port.`) };
  if (!ready) return { finding: failed(`The bot at ${url} is still starting, or has lost its database. See its log.`) };
  const hosts = await botClient(url, settings.adminToken)("GET /api/hosts", { signal });
  const stale = `It is ready at ${url}, but .env has changed since it started. Restart it.`;
  return { finding: startedBeforeEnvFile(settings) ? warning(stale) : ok(`It is ready at ${url}.`), hosts };
}

/** The other checks read `.env` afresh, and would pass with a token that the bot has never seen. */
function startedBeforeEnvFile({ home, envPath }: Settings): boolean {
  const [started, changed] = [join(home, "bot-url"), envPath].map((path) => statSync(path, { throwIfNoEntry: false }));
  return started !== undefined && changed?.isFile() === true && changed.mtimeMs > started.mtimeMs;
}

/** Dials as a daemon does, but says no hello, so the bot never counts it as a host. */
export async function checkDaemonToken({ url, token, tokenSetting }: WorkspaceSettings): Promise<Finding[]> {
  const options = { headers: { authorization: `Bearer ${token}` }, handshakeTimeout: TIMEOUT_MS };
  const socket = new WebSocket(url().replace(/\/+$/, "") + DAEMON_PATH, options);
  try {
    await once(socket, "open");
    socket.terminate();
    return [ok(`The bot at ${url()} accepts this daemon's token.`)];
  } catch (error) {
    const cause = codeOf(error) ?? messageOf(error);
    if (cause.endsWith(": 401"))
      return [
        failed(`The bot at ${url()} refuses ${tokenSetting}. Make a token there with \`crewline hosts add NAME\`.`),
      ];
    return [failed(`No bot answers at ${url()} (${cause}). Check the address, and that a proxy passes WebSockets.`)];
  }
}
