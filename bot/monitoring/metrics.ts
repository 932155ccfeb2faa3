import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { countUnfinished } from "../../queue/count-runs.ts";
import type { Run } from "../../queue/rows.ts";
import { only, type Sql } from "../../queue/sql.ts";
import { hostViews, isPaused } from "../hosts/host-views.ts";

const UNFINISHED = ["deferred", "queued", "dispatched", "waiting_local_directory", "running"] as const;

/** Labels hold only states and the names of agents and hosts, so their number is bounded and they reveal no thread. */
export interface Metrics {
  claimed(run: Run): void;
  ended(run: Run): void;
  /** Prometheus's text format. Gauges describe the workspace; counters and histograms, what this bot did. */
  scrape(): Promise<Response>;
}

export function createMetrics(sql: Sql): Metrics {
  const own = new Registry();
  const outcomes = new Counter({
    name: "crewline_runs_ended_total",
    help: "Runs that ended, by outcome. Each attempt is a run.",
    labelNames: ["agent", "outcome"],
    registers: [own],
  });
  const durations = new Histogram({
    name: "crewline_run_duration_seconds",
    help: "Time from a run's claim to its end.",
    labelNames: ["agent"],
    buckets: [1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14_400],
    registers: [own],
  });
  const waits = new Histogram({
    name: "crewline_wake_to_claim_seconds",
    help: "Time from the wake that queued a run to its claim.",
    labelNames: ["agent"],
    buckets: [0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120, 600, 3600],
    registers: [own],
  });
  return {
    claimed({ agent, created_at, started_at }) {
      if (started_at) waits.observe({ agent }, secondsBetween(created_at, started_at));
    },
    ended({ agent, state, started_at, ended_at }) {
      outcomes.inc({ agent, outcome: state });
      if (started_at && ended_at) durations.observe({ agent }, secondsBetween(started_at, ended_at));
    },
    async scrape() {
      const all = Registry.merge([await readGauges(sql), own]);
      return new Response(await all.metrics(), { headers: { "content-type": all.contentType } });
    },
  };
}

/** Made anew for each scrape, so that a host that is gone leaves no series behind. */
async function readGauges(sql: Sql): Promise<Registry> {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `crewline_${name}`, help, labelNames, registers: [registry] });

  const counts = await countUnfinished(sql);
  const runs = gauge("runs", "Runs that have not ended.", "state");
  for (const state of UNFINISHED) runs.set({ state }, counts[state] ?? 0);
  gauge("paused", "1 while `crewline pause` is in force.").set(Number(await isPaused(sql)));

  const hosts = gauge("hosts", "Hosts that have connected.", "state");
  const slots = gauge("host_slots", "Slots of each online host.", "host");
  const busy = gauge("host_active_runs", "This workspace's runs on each online host.", "host");
  for (const state of ["online", "draining", "offline"]) hosts.set({ state }, 0);
  for (const host of await hostViews(sql)) {
    hosts.inc({ state: host.online ? (host.draining ? "draining" : "online") : "offline" });
    if (!host.online) continue;
    slots.inc({ host: host.name }, host.slots);
    busy.inc({ host: host.name }, host.active);
  }

  type Backlog = { size: number; age: number };
  const intake = await sql<Backlog>`
    select count(*) as size, coalesce(extract(epoch from now() - min(received_at)), 0)::float8 as age
    from intake where event is not null`;
  // A status is pending again at each edit, so its age is that of its run.
  const outbox = await sql<Backlog>`
    select count(*) as size,
      coalesce(extract(epoch from now() - min(created_at) filter (where kind <> 'status')), 0)::float8 as age
    from posts where state = 'pending'`;
  gauge("intake_backlog", "Platform events that are stored and not yet handled.").set(only(intake).size);
  gauge("intake_oldest_seconds", "Age of the oldest such event.").set(only(intake).age);
  gauge("outbox_backlog", "Posts that are not yet sent.").set(only(outbox).size);
  gauge("outbox_oldest_seconds", "Age of the oldest such post that is not a status.").set(only(outbox).age);
  return registry;
}

/** Each time is when its transaction began, so a later one can be slightly earlier. */
function secondsBetween(from: Date, to: Date): number {
  return Math.max(0, to.getTime() - from.getTime()) / 1000;
}
