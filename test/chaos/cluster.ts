import { randomBytes, randomInt } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import getPort from "get-port";
import { stringify } from "yaml";
import { startGitRemote } from "../support/git-remote.ts";
import { startPostgresServer } from "../support/postgres-server.ts";
import { createWorkspace, type Served, type Workspace } from "../support/workspace.ts";
import { AGENT_SCRIPT, killAttempt, living, readJournal } from "./journal.ts";
import { startPlatforms } from "./platforms.ts";
import { portOf, startProxy, type TcpProxy } from "./proxy.ts";

export const AGENTS = ["coder", "qa", "lead", "dev"];
/** The default. The hosts' slots add up to exactly the agents' caps. */
export const CAP = 6;

export type Cluster = Awaited<ReturnType<typeof createCluster>>;
export type Service = ReturnType<typeof supervise>;

/** Two bots, three daemons and a Postgres server, or else one `crewline start`, with the four platforms. */
export async function createCluster({ embedded = false, limits = {} }) {
  const ports = [await stablePort(), ...(embedded ? [] : [await stablePort()])];
  let turn = 0;
  const botUrl = () => `http://127.0.0.1:${ports[turn++ % ports.length]}`;
  const remote = await startGitRemote();
  const platforms = await startPlatforms(botUrl, remote);
  const postgres = embedded ? undefined : await startPostgresServer({ durable: true });

  const [agentKey, password, adminToken, daemonToken] = [1, 2, 3, 4].map(() => `c${randomBytes(12).toString("hex")}`);
  const logins: Record<string, string> = Object.assign({}, ...Object.values(platforms).map((one) => one.loopback.env));
  const tokens = { CREWLINE_ADMIN_TOKEN: adminToken, CREWLINE_DAEMON_TOKEN: daemonToken };
  const workspace = await createWorkspace({ database: "none", env: { ...tokens, AGENT_KEY: agentKey } });
  const journal = join(workspace.root, "journal");
  writeFileSync(journal, "");
  const env = { CANARY: "${AGENT_KEY}" };
  const agent = { provider: "command", command: ["sh", AGENT_SCRIPT, journal], sandbox: false, env };
  await workspace.writeConfig({
    default_agent: "coder",
    agents: Object.fromEntries(AGENTS.map((name) => [name, agent])),
    squads: { crew: { leader: "lead", members: ["dev"] } },
    connectors: Object.fromEntries(Object.entries(platforms).map(([name, { config }]) => [name, config])),
    limits: { runs_per_person_per_minute: 1_000_000, ...limits },
  });

  const slots = (AGENTS.length * CAP) / (embedded ? 1 : 3);
  function hostHome(name: string) {
    const home = join(workspace.root, name);
    const allow = { sandbox: true, variables: ["AGENT_KEY"] };
    mkdirSync(home, { mode: 0o700 });
    writeFileSync(join(home, "daemon.yaml"), stringify({ name, slots, drain: "1s", ...(!embedded && { allow }) }));
    return home;
  }

  const bots: Service[] = [];
  const daemons: Service[] = [];
  const databaseUrl = postgres?.url.replace("@", `:${password}@`);
  for (const [index, port] of ports.entries()) {
    const proxy = databaseUrl ? await startProxy(portOf(databaseUrl)) : undefined;
    const home = embedded ? hostHome("host0") : join(workspace.root, `bot${index}`);
    const env = { ...logins, CREWLINE_HOME: home, CREWLINE_PORT: String(port), DATABASE_URL: proxy?.via(databaseUrl!) };
    bots.push(supervise(workspace, embedded ? "start" : "bot", env, proxy));
  }
  for (const index of embedded ? [] : [0, 1, 2]) {
    const proxy = await startProxy(...(index % 2 ? ports.toReversed() : ports));
    const env = { CREWLINE_HOME: hostHome(`host${index}`), CREWLINE_URL: proxy.via(botUrl()) };
    daemons.push(supervise(workspace, "daemon", env, proxy));
  }

  const services = [...bots, ...daemons];
  const attempts = () => readJournal(journal);
  const stop = async () => {
    for (const group of [daemons, bots]) await Promise.all(group.map((service) => service.stop("SIGTERM")));
  };
  return {
    ...{ workspace, platforms, postgres, bots, daemons, services, slots, botUrl, adminToken, attempts, stop },
    canaries: { agentKey, password, ...tokens, ...secretsAmong(logins) } as Record<string, string>,
    posts: () => Object.values(platforms).flatMap((platform) => platform.posts()),
    /** The runs whose commits reached the repository. */
    pushes: async () => (await remote.git("log", "--all", "--format=%s")).match(/(?<=pushed )\w+/g) ?? [],
    /** Lets the agents that were told to wait go on. */
    release: () => writeFileSync(`${journal}.go`, ""),
    async start() {
      for (const group of [bots, daemons]) await Promise.all(group.map((service) => service.start()));
    },
    async close() {
      await Promise.all(services.map((service) => service.stop("SIGKILL")));
      for (const attempt of living(attempts())) killAttempt(attempt);
      for (const { proxy } of services) proxy?.close();
      await Promise.all([
        workspace.close(),
        postgres?.stop(),
        remote.stop(),
        ...Object.values(platforms).map((one) => one.close()),
      ]);
    },
  };
}

/** A process that is started again whenever it ends by itself, as under systemd. `proxy` carries what it dials. */
function supervise(workspace: Workspace, mode: "start" | "bot" | "daemon", env: object, proxy?: TcpProxy) {
  let current: Served | undefined;
  let wanted = false;
  const service = {
    env: env as Record<string, string>,
    proxy,
    /** The last output of each process that ended, unasked, after it had been ready. */
    crashes: [] as string[],
    async start() {
      wanted = true;
      for (let tries = 1; wanted; tries++) {
        const served = workspace.launch(mode, { env: service.env });
        current = served;
        try {
          await served.waitFor(/Crewline is ready/);
        } catch (error) {
          // A bot does not start while its database is down.
          if (tries === 10) throw error;
          await delay(1000);
          continue;
        }
        void served.exited.then(() => {
          if (current !== served) return;
          service.crashes.push(served.output().slice(-1500));
          return service.start();
        });
        return;
      }
    },
    async stop(signal: NodeJS.Signals) {
      const served = current;
      [current, wanted] = [undefined, false];
      return served?.stop(signal);
    },
  };
  return service;
}

function secretsAmong(variables: Record<string, string>) {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => /TOKEN|SECRET/.test(name)));
}

/** Below the range that the kernel hands out, so that it is still free after a restart. */
function stablePort() {
  return getPort({ host: "127.0.0.1", port: Array.from({ length: 50 }, () => randomInt(11_000, 32_000)) });
}
