import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { UserError } from "../core/errors.ts";
import { tryLockFile } from "../core/lock.ts";
import type { Logger } from "../core/log.ts";
import { PROVIDERS_THAT_STEER } from "../core/providers.ts";
import type { Redactor } from "../core/redaction.ts";
import type { Settings } from "../core/settings.ts";
import { ensureHostId } from "./host/host-id.ts";
import { readHostSettings, workspacesOf } from "./host/host-settings.ts";
import { findShortage } from "./host/shortage.ts";
import { createSlots } from "./host/slots.ts";
import { surveyHost } from "./host/survey.ts";
import { createMcpBroker } from "./mcp/broker.ts";
import { startTimer } from "./runs/watchdog.ts";
import { type HostState, type ServedWorkspace, serveWorkspace } from "./serve-workspace.ts";
import { openAgentSocket } from "./socket/agent-socket.ts";
import { writeShim } from "./socket/shim.ts";
import { createLull } from "./warm/lull.ts";
import { WarmPool } from "./warm/pool.ts";
import type { Daemon } from "./workspace.ts";

const DETECT_PROVIDERS_MS = 10_000;

export interface DaemonOptions {
  settings: Settings;
  log: Logger;
  redactor: Redactor;
  /** The bot at `settings.url` is in this process, so its configuration may ask for anything. */
  besideBot: boolean;
}

export interface RunningDaemon {
  /** Resolves if every workspace's bot has turned this daemon away. */
  refused: Promise<UserError>;
  /** With `drain`, runs first get some time to finish. Another call without it cuts that short. */
  stop(options?: { drain?: boolean }): Promise<void>;
}

/** Resolves once each bot has been tried. One that is away is dialled until it answers. */
export async function startDaemon(options: DaemonOptions): Promise<RunningDaemon> {
  const { settings, log, redactor, besideBot } = options;
  const host = readHostSettings(settings.home);
  const listed = workspacesOf(host, settings, besideBot);
  const tokens = listed.map(({ token }) => token);
  redactor.add(tokens);
  const directory = join(settings.home, "daemon");
  const unlock = lock(directory);
  const served: ServedWorkspace[] = [];
  const cleanups: (() => unknown)[] = [unlock];
  let closing: Promise<void> | undefined;

  async function shutDown(): Promise<void> {
    await Promise.all(served.map((workspace) => workspace.stop()));
    for (const cleanup of cleanups.reverse()) await cleanup();
  }

  async function stop({ drain = false } = {}): Promise<void> {
    if (drain && !closing) {
      const drained = Promise.all(served.map((workspace) => workspace.drain()));
      await new Promise<unknown>((resolve) => {
        const timer = startTimer(host.drain, () => resolve(undefined));
        void drained.then(() => resolve(clearTimeout(timer)));
      });
    }
    closing ??= shutDown();
    await closing;
  }

  try {
    const socket = await openAgentSocket(directory, log);
    const broker = createMcpBroker({ log, redactor });
    cleanups.push(socket.close, () => broker.close());
    const daemon: Daemon = {
      settings: { ...settings, secrets: [...settings.secrets, ...tokens] },
      host,
      slots: createSlots(host.slots),
      socket,
      shimFolder: writeShim(directory),
      broker,
      pool: new WarmPool(host.warm, log),
      lull: createLull(),
      redactor,
      log,
    };

    const identity = { id: await ensureHostId(settings.home), name: host.name, labels: host.labels, slots: host.slots };
    let survey = await surveyHost(settings.env);
    const describeHost = (): HostState => ({
      ...identity,
      steers: [...PROVIDERS_THAT_STEER],
      ...survey,
      full: findShortage(host, directory),
    });
    const detecting = setInterval(async () => {
      const before = survey.providers;
      survey = await surveyHost(settings.env);
      if (isDeepStrictEqual(survey.providers, before)) return;
      void daemon.pool.clear("an agent CLI was installed or upgraded");
      for (const workspace of served) void workspace.announce();
    }, DETECT_PROVIDERS_MS);
    cleanups.push(() => clearInterval(detecting));

    const batch = Math.ceil(host.slots / listed.length);
    for (const entry of listed) {
      const own = listed.length > 1 ? { ...daemon, log: log.child({ workspace: entry.name }) } : daemon;
      const folder = join(directory, "workspaces", entry.name);
      served.push(await serveWorkspace(own, { ...entry, directory: folder, batch, describeHost }));
    }
    const refusals = await Promise.all(served.map(({ dialled }) => dialled));
    if (refusals.every(Boolean)) throw together(refusals);
    return { refused: watchRefusals(served, log), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function lock(directory: string): () => void {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const unlock = tryLockFile(join(directory, "lock"));
  if (unlock) return unlock;
  throw new UserError(`Another daemon is using ${directory}. Stop it, or give this one its own CREWLINE_HOME.`);
}

/** A workspace that turns the daemon away is dropped, and the others are still served. */
async function watchRefusals(served: ServedWorkspace[], log: Logger): Promise<UserError> {
  let left = served.length;
  const refusals = served.map(async ({ refused, stop }) => {
    const error = await refused;
    if (--left > 0) log.error(error.message);
    await stop();
    return error;
  });
  return together(await Promise.all(refusals));
}

function together(refusals: (UserError | undefined)[]): UserError {
  return new UserError(refusals.map((error) => error?.message).join("\n"));
}
