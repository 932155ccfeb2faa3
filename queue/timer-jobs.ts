import type { PgBoss } from "pg-boss";
import type { Database, Transaction } from "./database.ts";

const TIMER_QUEUE = "timers";
const BATCH = 100;
/** Longer than the platform calls of any one timer take. */
const LEASE_SECONDS = 60;

export async function createTimerQueue(boss: PgBoss): Promise<void> {
  await boss.createQueue(TIMER_QUEUE, { retryLimit: 0, retentionSeconds: 3650 * 86_400 });
  // Fills pg-boss's queue cache, which it would otherwise do from inside one of our transactions.
  await boss.findJobs(TIMER_QUEUE, { key: "" });
}

export function sendTimerJob(tx: Transaction, data: object, startAfter?: Date | number): Promise<string | null> {
  return tx.boss.send(TIMER_QUEUE, data, { db: tx.db, startAfter });
}

/** Takes the jobs that are due, and puts each back for later: one whose bot dies or fails comes due again. */
export function leaseTimerJobs<Data extends object>(db: Database): Promise<{ id: string; data: Data }[]> {
  return db.transaction(async (tx) => {
    const leased = [];
    for (const { id, data } of await tx.boss.fetch<Data>(TIMER_QUEUE, { db: tx.db, batchSize: BATCH })) {
      await tx.boss.deleteJob(TIMER_QUEUE, id, { db: tx.db });
      leased.push({ id: String(await sendTimerJob(tx, data, LEASE_SECONDS)), data });
    }
    return leased;
  });
}

export async function listTimerJobs<Data extends object>(db: Database): Promise<Data[]> {
  return (await db.boss.findJobs<Data>(TIMER_QUEUE)).map(({ data }) => data);
}

export async function deleteTimerJob(db: Database, id: string): Promise<void> {
  await db.transaction((tx) => tx.boss.deleteJob(TIMER_QUEUE, id, { db: tx.db }));
}
