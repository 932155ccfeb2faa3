import type { PgBoss } from "pg-boss";
import { PRIORITIES, type Priority } from "../core/words.ts";
import type { Transaction } from "./database.ts";

/**
 * A job only says that a pair has work. The `stately` policy allows one waiting and one active job per pair.
 * Its group is the agent, which pg-boss caps, and its tier says which hosts may take it.
 *
 * Whoever changes a run changes its job first: the job's row lock is what orders that change against a claim.
 */
export const RUN_QUEUE = "runs";

const DAY_SECONDS = 86_400;

export async function createRunQueue(boss: PgBoss): Promise<void> {
  // Retries, time limits and lost hosts are Crewline's own business, so pg-boss's must never come first.
  await boss.createQueue(RUN_QUEUE, {
    policy: "stately",
    retryLimit: 0,
    expireInSeconds: 14 * DAY_SECONDS,
    retentionSeconds: 3650 * DAY_SECONDS,
  });
  // Fills pg-boss's queue cache, which it would otherwise do from inside one of our transactions.
  await boss.findJobs(RUN_QUEUE, { key: "" });
}

export interface JobPlace {
  queueKey: string;
  agent: string;
  priority: Priority;
  tier: string;
  startAfter?: Date;
}

export function jobKey(agent: string, queueKey: string): string {
  return `${agent} ${queueKey}`;
}

/** Any host that serves the agent; the one that holds the pair's workdir; or only the one with this name. */
export function tierOf(agent: string, host: { id?: string | null; name?: string | null } = {}): string {
  if (host.name) return `${agent} on ${host.name}`;
  return host.id ? `${agent} at ${host.id}` : agent;
}

/** Changes the pair's waiting job, which keeps its place in line, or else makes one. */
export async function upsertJob(tx: Transaction, place: JobPlace): Promise<string> {
  const { jobs } = await tx.boss.upsert(RUN_QUEUE, undefined, {
    db: tx.db,
    singletonKey: jobKey(place.agent, place.queueKey),
    priority: rankOf(place.priority),
    group: { id: place.agent, tier: place.tier },
    ...(place.startAfter && { startAfter: place.startAfter }),
  });
  if (!jobs[0]) throw new Error(`The job for ${place.queueKey} was changed without its lock.`);
  return jobs[0];
}

/** Gives whether the job was still waiting. */
export async function updateJob(
  tx: Transaction,
  id: string,
  change: { priority?: Priority; group?: { id: string; tier: string }; startAfter?: 0 },
): Promise<boolean> {
  const { priority, ...rest } = change;
  const options = { db: tx.db, id, ...rest, ...(priority && { priority: rankOf(priority) }) };
  return (await tx.boss.update(RUN_QUEUE, undefined, options)).updated > 0;
}

/** Keeps a job from being claimed until the transaction ends. Gives whether it was still waiting. */
export function holdJob(tx: Transaction, id: string): Promise<boolean> {
  return tx.boss.update(RUN_QUEUE, {}, { db: tx.db, id }).then(({ updated }) => updated > 0);
}

/** `caps` lists the tiers that may be taken, each with its agent's cap. */
export async function fetchJobs(tx: Transaction, count: number, caps: Record<string, number>): Promise<string[]> {
  const jobs = await tx.boss.fetch(RUN_QUEUE, {
    db: { executeSql: (text, values) => tx.db.executeSql(parsingJsonOnce(text), values) },
    batchSize: count,
    groupConcurrency: { default: 0, tiers: caps },
  });
  return jobs.map((job) => job.id);
}

/** pg-boss's claim would otherwise parse the caps again for each job that it passes over. */
function parsingJsonOnce(text: string): string {
  return text.replaceAll(/\$\d+::text::jsonb(?= ->>)/g, "(select $&)");
}

/** A run's history is in `runs`, so its job need not outlive it. */
export async function deleteJobs(tx: Transaction, ids: string[]): Promise<void> {
  await tx.boss.deleteJob(RUN_QUEUE, ids, { db: tx.db });
}

export function rankOf(priority: Priority): number {
  return PRIORITIES.length - PRIORITIES.indexOf(priority);
}
