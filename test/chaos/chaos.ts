import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { operatorClient } from "../support/operator.ts";
import { findUnfinished, findWrongs, outcomes } from "./check.ts";
import { AGENTS, CAP, type Cluster, createCluster } from "./cluster.ts";
import { createFaults, HOST_SILENCE_MS } from "./faults.ts";
import { living } from "./journal.ts";
import { seeded } from "./random.ts";
import { createTraffic } from "./traffic.ts";

export interface ChaosOptions {
  seed: number;
  mentions: number;
  faults: number;
  embedded?: boolean;
  /** Mentions a second, at most. */
  rate?: number;
  /** Mentions in a thread, on average. */
  perThread?: number;
  /** Where to leave the logs, posts, journal and tables if there is a violation. */
  evidence?: string;
  say?: (line: string) => void;
  signal?: AbortSignal;
}

/** Longer than the longest backoff, and than a sweep that waits for Slack's rate limit. */
const PATIENCE_MS = 100_000;
const LEAST_FAULT_GAP_MS = 750;

type Traffic = ReturnType<typeof createTraffic>;

/** Drives the built product through mentions and faults, lets it settle, and checks what was seen. */
export async function runChaos(options: ChaosOptions) {
  const { seed, embedded, evidence, say = () => {}, signal } = options;
  // One person on each platform speaks for a whole team.
  const limits = { host_silence: `${HOST_SILENCE_MS}ms`, runs_per_person_per_minute: 1_000_000 };
  const cluster = await createCluster({ embedded, limits });
  function keepEvidence(files: Record<string, string>) {
    if (!evidence) return;
    mkdirSync(evidence, { recursive: true });
    for (const [name, text] of Object.entries({ logs: cluster.workspace.logs(), ...files }))
      writeFileSync(join(evidence, name), text);
  }
  try {
    const traffic = createTraffic(cluster, seeded(`${seed} mentions`), options.perThread);
    const faults = createFaults(cluster, seeded(`${seed} faults`));
    const seen = () => ({ mentions: traffic.mentions, posts: cluster.posts(), attempts: cluster.attempts() });
    const settle = (what: string, find: () => string[]) => untilNone(find, (n) => say(`${what}: ${n} left`), signal);
    await cluster.start();
    const began = Date.now();

    await stream(traffic, faults, options);
    await Promise.all([faults.over(), traffic.stopsSent()]);
    const violations = await settle("settling", () => findUnfinished(seen()));
    const ended = Object.entries(outcomes(seen())).map(([how, mentions]) => [how, mentions.length]);
    if (violations.length === 0) {
      violations.push(...(await settle("filling every slot", await fillSlots(cluster, traffic))));
      cluster.release();
      await traffic.revisit();
      violations.push(...(await settle("asking every pair again", () => findUnfinished(seen()))));
    }
    const hanging = () => living(cluster.attempts()).map(({ run }) => `the process of run ${run} is still there`);
    violations.push(...(await settle("waiting for processes", hanging)));
    violations.push(...cluster.services.flatMap(({ crashes }) => crashes.map((log) => `a process crashed:\n${log}`)));
    const stored = await readStored(cluster);
    const pushes = await cluster.pushes();
    violations.push(...findLeaks(cluster, stored), ...findWrongs(seen(), pushes, { cap: CAP, slots: cluster.slots }));

    if (violations.length > 0) keepEvidence({ "seen.json": JSON.stringify(seen(), null, 1), ...stored });
    return {
      violations,
      mentions: Object.fromEntries(ended),
      faults: faults.dealt,
      attempts: cluster.attempts().length,
      requeued: stored.tables.split("Its host never started it").length - 1,
      posts: cluster.posts().length,
      pushes: pushes.length,
      seconds: Math.round((Date.now() - began) / 1000),
    };
  } catch (error) {
    keepEvidence({});
    throw error;
  } finally {
    await cluster.close();
  }
}

async function stream(traffic: Traffic, faults: ReturnType<typeof createFaults>, options: ChaosOptions) {
  const { mentions, rate = 20, say, signal } = options;
  const gapMs = Math.max(1000 / rate, (options.faults * LEAST_FAULT_GAP_MS) / mentions);
  const began = Date.now();
  for (let sent = 0, dealt = 0; sent < mentions; sent++) {
    await delay(Math.max(0, began + sent * gapMs - Date.now()), undefined, { signal });
    await traffic.next();
    for (; dealt < Math.round(((sent + 1) * options.faults) / mentions); dealt++) {
      const kind = faults.next();
      say?.(`mention ${sent + 1}: ${kind}`);
    }
  }
}

/** Gives what is left when there is nothing left, or when it has stopped getting less. */
async function untilNone(find: () => string[], report: (left: number) => void, signal?: AbortSignal) {
  let least = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  for (let deadline = 0, round = 1; ; round++) {
    const left = find();
    // Mentions are counted apart too, since a backlog first adds a status for each waiting run.
    const counts = [left.length, left.filter((line) => line.startsWith("ask")).length];
    if (counts.some((count, index) => count < least[index])) deadline = Date.now() + PATIENCE_MS;
    least = counts.map((count, index) => Math.min(count, least[index]));
    if (left.length === 0 || Date.now() > deadline) return left;
    if (round % 5 === 0) report(left.length);
    await delay(Math.min(500 + 10 * left.length, 5000), undefined, { signal });
  }
}

/** Starts as many runs as the caps and slots allow, which all wait. One that never starts shows a slot that was lost. */
async function fillSlots(cluster: Cluster, traffic: Traffic) {
  const threads: string[] = [];
  for (const agent of AGENTS) {
    for (let n = 0; n < CAP; n++) threads.push(await traffic.ask(cluster.platforms.github, agent, { pace: "waiting" }));
  }
  return () => {
    const running = living(cluster.attempts().filter(({ end }) => end === undefined)).map(({ thread }) => thread);
    return threads.filter((thread) => !running.includes(thread)).map((thread) => `no slot was free for ${thread}`);
  };
}

/** Stops the product, since the embedded database can be read only then. */
async function readStored(cluster: Cluster) {
  const { workspace, bots, adminToken } = cluster;
  const operator = operatorClient(cluster.botUrl, adminToken);
  const runs = await operator.runs();
  const shown = runs.filter(({ error }, index) => error || index < 20);
  const pages = [runs, ...(await Promise.all(shown.map(({ id }) => operator.api("GET", `/api/runs/${id}/events`))))];
  await cluster.stop();
  const exported = await workspace.cli(["db", "export", "tables.gz"], { env: bots[0].env });
  if (exported.failed) throw new Error(exported.stderr);
  return {
    pages: JSON.stringify(pages),
    tables: gunzipSync(readFileSync(join(workspace.directory, "tables.gz"))).toString(),
  };
}

function findLeaks(cluster: Cluster, stored: Record<string, string>): string[] {
  const places = { posts: JSON.stringify(cluster.posts()), logs: cluster.workspace.logs(), ...stored };
  return [
    ...Object.entries(places).flatMap(([place, text]) =>
      Object.entries(cluster.canaries).flatMap(([name, value]) =>
        text.includes(value) ? `${name} is in the ${place}` : [],
      ),
    ),
    ...(/key \W*redacted/i.test(places.posts) ? [] : ["no agent printed its canary, so redaction went untested"]),
  ];
}
