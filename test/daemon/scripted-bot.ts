import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { type TestContext, vi } from "vitest";
import which from "which";
import { WebSocketServer } from "ws";
import { stringify } from "yaml";
import { readEnvironment } from "../../core/environment.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import { botMethods, type daemonMethods } from "../../core/protocol/methods.ts";
import { connectPeer, type Handlers, type Peer } from "../../core/protocol/peer.ts";
import type { Outcome, RunEvent } from "../../core/protocol/run-events.ts";
import { createRedactor } from "../../core/redaction.ts";
import { loadSettings } from "../../core/settings.ts";
import { startDaemon } from "../../daemon/start-daemon.ts";

export const TOKEN = "daemon-token-for-tests";
export const log = pino({ level: process.env.TEST_LOG ?? "silent" });

export const until = <Value>(check: () => Value) => vi.waitUntil(check, { timeout: 45_000, interval: 10 });

type Context = Pick<TestContext, "onTestFinished">;
export type ScriptedBot = Awaited<ReturnType<typeof startScriptedBot>>;

/** The bot's side of the protocol, over a real socket, with no database: it hands out the claims that it is given. */
export async function startScriptedBot({ onTestFinished }: Context, token = TOKEN) {
  let peer: Peer<typeof daemonMethods> | undefined;
  const bot = {
    url: "",
    token,
    /** While set, connections are turned away as a proxy would. */
    away: false,
    queue: [] as Claim[],
    calls: [] as { name: string; params: any }[],
    /** Replaces the usual answers. */
    answers: {} as Partial<Handlers<typeof botMethods>>,
    called: (name: string, run?: string): any[] =>
      bot.calls.filter((call) => call.name === name && (!run || call.params.run === run)).map(({ params }) => params),
    work: () => peer?.call("work", {}).catch(() => {}),
    cancel: (run: string) => peer?.call("cancel", { run }),
    offer(claim: Claim): Claim {
      bot.queue.push(claim);
      void bot.work();
      return claim;
    },
    outcome: async ({ run }: Claim): Promise<Outcome> => (await until(() => bot.called("run.finish", run)[0])).outcome,
    run: (claim: Claim) => bot.outcome(bot.offer(claim)),
    async reply(claim: Claim): Promise<string> {
      const outcome = await bot.run(claim);
      if (outcome.state === "failed") throw new Error(outcome.failure.message);
      return outcome.text;
    },
    /** What the run's updates add up to. */
    state: ({ run }: Claim) => Object.assign({}, ...bot.called("run.update", run)),
    events({ run }: Claim): RunEvent[] {
      const events: RunEvent[] = [];
      for (const batch of bot.called("run.events", run))
        for (const [index, event] of batch.events.entries()) events[batch.from - 1 + index] = event;
      return events;
    },
    output: (claim: Claim) =>
      bot.events(claim).reduce((all, event) => all + (event.type === "text" ? event.text : ""), ""),
    leave() {
      bot.away = true;
      for (const socket of server.clients) socket.terminate();
    },
  };

  const usual: Record<string, (params: any) => unknown> = {
    hello: () => ({ workspace: "test", cancel: [] }),
    heartbeat: () => ({ cancel: [] }),
    claim: ({ slots }) => bot.queue.splice(0, slots),
    "run.api": (params) => ({ status: 200, body: params }),
  };
  const answer = (name: keyof typeof botMethods) => async (params: any) => {
    bot.calls.push({ name, params });
    return (bot.answers[name] ?? usual[name])?.(params) ?? null;
  };
  const handlers: any = Object.fromEntries(Object.keys(botMethods).map((name: any) => [name, answer(name)]));
  const server = new WebSocketServer({
    host: "127.0.0.1",
    port: 0,
    verifyClient: ({ req }, accept) =>
      accept(!bot.away && req.headers.authorization === `Bearer ${bot.token}`, bot.away ? 502 : 401),
  });
  server.on("connection", (socket) => {
    peer = connectPeer(socket, botMethods, handlers, log);
  });
  await once(server, "listening");
  bot.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  onTestFinished(() => {
    bot.leave();
    server.close();
  });
  return bot;
}

export interface HostOptions {
  /** Keys of `daemon.yaml`. */
  daemon?: object;
  env?: Record<string, string>;
  besideBot?: boolean;
  homeName?: string;
}

/** A home for daemons in this process, which `start` can be called on again. */
export function createHost({ onTestFinished }: Context, bot: { url: string }, options: HostOptions = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "crewline-")));
  const [home, bin] = [join(root, "user", options.homeName ?? "home"), join(root, "bin")];
  for (const folder of [home, bin]) mkdirSync(folder, { recursive: true });
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const configure = (keys = {}) =>
    writeFileSync(join(home, "daemon.yaml"), stringify({ min_free_memory_mb: 0, min_free_disk_mb: 0, ...keys }));
  configure(options.daemon);
  // No other folder is on PATH, so that no test can reach an agent CLI on the machine.
  symlinkSync(process.execPath, join(bin, "node"));
  for (const name of ["sh", "cat", "env", "sleep", "git"]) symlinkSync(which.sync(name), join(bin, name));
  const env = { PATH: bin, HOME: join(root, "user"), ...options.env };
  const own = { CREWLINE_HOME: home, CREWLINE_URL: bot.url, CREWLINE_DAEMON_TOKEN: TOKEN };
  async function start() {
    const settings = loadSettings(readEnvironment({ ...own, ...env }, root));
    const redactor = createRedactor(settings.secrets);
    const daemon = await startDaemon({ settings, log, redactor, besideBot: options.besideBot ?? true });
    onTestFinished(() => daemon.stop());
    return daemon;
  }
  return { root, home, bin, configure, start };
}

export async function startBoth(context: Context, options?: HostOptions) {
  const bot = await startScriptedBot(context);
  const host = createHost(context, bot, options);
  return { bot, host, daemon: await host.start() };
}

/** A zombie has ended, though a container's first process may never collect it. */
export function isRunning(pid: number | string): boolean {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${Number(pid)}/stat`, "utf8"));
  } catch {
    return false;
  }
}
