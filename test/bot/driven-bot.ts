import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { stringify } from "yaml";
import { startBot } from "../../bot/start-bot.ts";
import { parseConfig } from "../../core/config/load.ts";
import { readEnvironment } from "../../core/environment.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import type { Host } from "../../core/protocol/methods.ts";
import { createRedactor } from "../../core/redaction.ts";
import { loadSettings } from "../../core/settings.ts";
import { operatorClient } from "../support/operator.ts";
import { createServerDatabase, hasPostgres, seedEmbeddedDatabase } from "../support/postgres.ts";
import { connectHost, log } from "./driven-host.ts";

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
    stop: () => running.stop(),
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

export const link = (name: string, type = "agent") => `[@${name}](mention://${type}/${name})`;

/** The text of what a run was woken by. */
export const given = (claim: Claim) => claim.wakes.map(({ cause, comment }) => comment?.body ?? `(${cause})`);

let threads = 0;
export const newThread = () => `local:t${++threads}`;
