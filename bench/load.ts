import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { connectHost } from "../test/bot/driven-host.ts";
import { createWorkspace } from "../test/support/workspace.ts";
import { DATABASES, interleave, type Measure, rounds, timed } from "./measure.ts";

const RUNS = 200;
const EVENTS_PER_SECOND = 20;

export const measure: Measure = {
  method: `Ten hosts, played over the built bot's protocol, hold ${RUNS} runs that each send ${EVENTS_PER_SECOND} events of 200 bytes a second for 10 s, batching as the daemon does; every transcript is then read back. A restart is \`crewline start\` from launch to ready, and a reload is from saving a configuration of 1,000 agents until it is in use.`,
  async *run() {
    for (const { label, options } of DATABASES) {
      const config = { agents: { dev: { provider: "claude", max_concurrent: RUNS } } };
      const workspace = await createWorkspace({ ...(await options()), config });
      const bot = await workspace.serve("bot");
      for (let run = 0; run < RUNS; run++) await workspace.send(`local:t${run}`, "go");
      const names = Array.from({ length: 10 }, (_, index) => `host-${index}`);
      const hosts = await Promise.all(
        names.map((name) => connectHost(() => workspace.url, workspace.env.CREWLINE_DAEMON_TOKEN!, { name })),
      );
      const held = [];
      for (const host of hosts)
        for (const claim of await host.claim(RUNS / hosts.length)) held.push({ host, run: claim.run });

      const total = EVENTS_PER_SECOND * rounds(10);
      const lags: number[] = [];
      const began = performance.now();
      await Promise.all(
        held.map(async ({ host, run }, index) => {
          const dueAt = (event: number) => began + ((event + index / RUNS) * 1000) / EVENTS_PER_SECOND;
          for (let sent = 0; sent < total; ) {
            await delay(Math.max(0, dueAt(sent) - performance.now()));
            const from = sent;
            do sent++;
            while (sent < total && dueAt(sent) <= performance.now());
            const events = Array.from({ length: sent - from }, () => ({
              type: "text" as const,
              text: "word ".repeat(40),
            }));
            await host.call("run.events", { run, from: from + 1, events });
            lags.push(performance.now() - dueAt(from));
          }
        }),
      );
      const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${bot.pid}/status`, "utf8"))![1]) / 1024;
      let stored = 0;
      for (const { run } of held) stored += (await workspace.api("GET", `/api/runs/${run}/events`)).events.length;
      yield {
        name: `Events lost of ${RUNS * total}, ${label}`,
        unit: "count",
        samples: [RUNS * total - stored],
        target: { under: 0 },
      };
      yield { name: `An event's wait until stored, ${label}`, unit: "ms", samples: lags };
      yield {
        name: `The bot's peak memory, ${label}`,
        unit: "MB",
        samples: [peak],
        target: label === "Postgres" ? { under: 300 } : undefined,
      };

      const { restart } = await interleave(5, {
        async restart() {
          await workspace.stop();
          return timed(() => workspace.start());
        },
      });
      yield { name: `Restart to ready, ${label}`, unit: "ms", samples: restart, target: { under: 2000 } };
      const many = (round: number) =>
        Object.fromEntries(
          Array.from({ length: 1000 }, (_, index) => [
            `a${index}`,
            { provider: "claude", instructions: `Round ${round}` },
          ]),
        );
      const { reload } = await interleave(3, {
        reload: (round) => timed(() => workspace.writeConfig({ agents: { ...config.agents, ...many(round) } })),
      });
      yield { name: `Reload of 1,000 agents, ${label}`, unit: "ms", samples: reload };
      await workspace.close();
    }
  },
};
