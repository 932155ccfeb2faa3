import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, vi } from "vitest";
import { WebSocket } from "ws";
import { stringify } from "yaml";
import { startBot } from "../../bot/start-bot.ts";
import { parseConfig } from "../../core/config/load.ts";
import { readEnvironment } from "../../core/environment.ts";
import { createLogger } from "../../core/log.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import { type botMethods, daemonMethods, type Host, PROTOCOL_VERSION } from "../../core/protocol/methods.ts";
import { connectPeer } from "../../core/protocol/peer.ts";
import type { Failure } from "../../core/protocol/run-events.ts";
import { createRedactor } from "../../core/redaction.ts";
import { loadSettings } from "../../core/settings.ts";
import { operatorClient } from "../support/operator.ts";
import { createServerDatabase, hasPostgres, seedEmbeddedDatabase } from "../support/postgres.ts";

const log = createLogger(process.env.TEST_LOG ?? "error", createRedactor());
const open = new Set<{ close(): Promise<void> }>();
afterAll(() => Promise.all([...open].map((bot) => bot.close())));

export type DrivenBot = Awaited<ReturnType<typeof startDrivenBot>>;
export type DrivenHost = Awaited<ReturnType<typeof connectHost>>;

/** Agents for tests that play the host themselves, so that nothing is ever launched. */
export function agents(names: string, more: Record<string, object> = {}) {
  return Object.fromEntries(
    names.split(" ").map((name) => [name, { provider: "claude", max_concurrent: 500, ...more[name] }]),
  );
}

/** The real bot in this process, on a real database, with hosts that the test drives over the real protocol. */
export async function startDrivenBot(
  config: object,
  options: { env?: Record<string, string>; embedded?: boolean } = {},
) {
  const home = await mkdtemp(join(tmpdir(), "crewline-"));
  const onServer = !options.embedded && hasPostgres;
  const env: Record<string, string> = { CREWLINE_HOME: home, CREWLINE_PORT: "0", ...options.env };
  if (onServer) env.DATABASE_URL ??= await createServerDatabase();
  else await seedEmbeddedDatabase(home);
  const settings = loadSettings(readEnvironment(env, home));
  const listeners: (() => void)[] = [];
  const live = {
    current: parseConfig(stringify(config)),
    directory: home,
    prepareWith() {},
    onChange: (listener: () => void) => listeners.push(listener),
  };
  const start = () => startBot({ settings, config: live, log, redactor: createRedactor(settings.secrets) });
  let running = await start();
  const hosts: { disconnect(): void }[] = [];

  const bot = {
    ...operatorClient(() => running.url, settings.adminToken),
    settings,
    url: () => running.url,
    async connect(info: Partial<Host> = {}, token = settings.daemonToken) {
      const host = await connectHost(() => running.url, token, info);
      hosts.push(host);
      return host;
    },
    reconfigure(changed: object) {
      live.current = parseConfig(stringify(changed));
      for (const listener of listeners) listener();
    },
    async restart() {
      await running.stop();
      running = await start();
    },
    /** Each comment as `author: body`. */
    said: async (thread: string) =>
      (await bot.thread(thread)).comments.map(({ author, body }) => `${author.name}: ${body}`),
    /** The runs that have not ended, oldest first, as `agent` or `agent as leader`. */
    unfinished: async (thread: string) =>
      (await bot.runs(thread))
        .filter((run) => !run.endedAt)
        .map(({ agent, role }) => (role === "leader" ? `${agent} as leader` : agent))
        .reverse(),
    async close() {
      open.delete(bot);
      for (const host of hosts) host.disconnect();
      await running.stop();
      await rm(home, { recursive: true, force: true });
    },
  };
  open.add(bot);
  return bot;
}

async function connectHost(url: () => string, token: string, given: Partial<Host>) {
  const providers = [{ name: "claude" }, { name: "codex" }];
  const info: Host = {
    id: given.name ?? "one",
    name: "one",
    labels: [],
    providers,
    slots: 1000,
    draining: false,
    ...given,
  };
  const held = new Set<string>();
  const untaken: Claim[] = [];
  const cancelled: string[] = [];
  const report = () => ({ host: info, runs: [...held] });
  const forget = (runs: string[]) => {
    for (const run of runs) held.delete(run);
    cancelled.push(...runs);
    return null;
  };

  async function dial() {
    const socket = new WebSocket(`${url().replace("http", "ws")}/daemon`, {
      headers: { authorization: `Bearer ${token}` },
    });
    await once(socket, "open");
    const work = async () => {
      host.nudges++;
      return null;
    };
    const attend = async ({ run }: { run: string }) => {
      host.attended.push(run);
      return null;
    };
    const handlers = { work, attend, cancel: async ({ run }: { run: string }) => forget([run]) };
    const peer = connectPeer<typeof daemonMethods, typeof botMethods>(socket, daemonMethods, handlers, log);
    forget((await peer.call("hello", { ...report(), protocol: PROTOCOL_VERSION })).cancel);
    const beat = setInterval(() => peer.call("heartbeat", report()).catch(() => {}), 1000);
    socket.on("close", () => clearInterval(beat));
    return { socket, peer };
  }

  let link: Awaited<ReturnType<typeof dial>>;
  const host = {
    info,
    held,
    cancelled,
    nudges: 0,
    /** The runs that the bot has had news for. */
    attended: [] as string[],
    socket: () => link.socket,
    call: ((name, params) => link.peer.call(name, params)) as (typeof link)["peer"]["call"],
    /** Everything that can be claimed now, up to `slots`, in claim order. */
    async claim(slots = 1000) {
      const claims: Claim[] = [];
      while (claims.length < slots) {
        const batch = await host.call("claim", { slots: slots - claims.length });
        if (batch.length === 0) break;
        for (const claim of batch) held.add(claim.run);
        claims.push(...batch);
      }
      return claims;
    },
    /** Waits for that agent's next run in a thread, and starts it. */
    async take(thread: string, agent: string) {
      const claim = await vi.waitFor(
        async () => {
          untaken.push(...(await host.claim()));
          const index = untaken.findIndex(
            (one) => held.has(one.run) && one.thread.ref === thread && one.agent.name === agent,
          );
          if (index < 0) throw new Error(`No run of ${agent} came in ${thread}.`);
          return untaken.splice(index, 1)[0]!;
        },
        { timeout: 45_000, interval: 25 },
      );
      await host.call("run.update", {
        run: claim.run,
        state: "running",
        environment: claim.environment ?? `env-${claim.run}`,
      });
      return claim;
    },
    async finish({ run }: Claim, text: string) {
      await host.call("run.finish", { run, outcome: { state: "completed", text } });
      held.delete(run);
    },
    async fail({ run, session }: Claim, kind: Failure["kind"], more: Partial<Failure> = {}) {
      const failure = { kind, message: `It went wrong (${kind}).`, ...more };
      await host.call("run.finish", { run, outcome: { state: "failed", failure, resumed: session !== undefined } });
      held.delete(run);
    },
    /** Takes that agent's next run and answers it. */
    async answer(thread: string, agent: string, text: string) {
      const claim = await host.take(thread, agent);
      await host.finish(claim, text);
      return claim;
    },
    /** Calls the API as the run's agent, and throws unless it answers 2xx. */
    async api({ run }: Claim, method: string, path: string, body?: unknown): Promise<any> {
      const response = await host.call("run.api", { run, method, path, body });
      if (response.status >= 300) throw new Error(`${response.status} ${JSON.stringify(response.body)}`);
      return response.body;
    },
    disconnect: () => link.socket.terminate(),
    async reconnect() {
      link.socket.terminate();
      link = await dial();
    },
  };
  link = await dial();
  return host;
}

export const link = (name: string, type = "agent") => `[@${name}](mention://${type}/${name})`;

/** The text of what a run was woken by. */
export const given = (claim: Claim) => claim.wakes.map(({ cause, comment }) => comment?.body ?? `(${cause})`);

let threads = 0;
export const newThread = () => `local:t${++threads}`;
