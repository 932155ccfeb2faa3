import pRetry from "p-retry";
import { type Db, PgBoss } from "pg-boss";
import { codeOf } from "../core/errors.ts";
import type { Logger } from "../core/log.ts";
import type { Settings } from "../core/settings.ts";
import { backUpIfDue } from "./backups.ts";
import type { Driver } from "./driver.ts";
import { createRunQueue } from "./jobs.ts";
import { migrate } from "./migrate.ts";
import { refuseOthersDatabase } from "./others-database.ts";
import { openSignals, type Signal, type Signals } from "./signals.ts";
import { createSql, type Sql } from "./sql.ts";
import { createTimerQueue } from "./timer-jobs.ts";

const DEADLOCK = "40P01";
const ALREADY_FAILED = "25P02";

export interface Database {
  /** Never call this inside a transaction: the embedded database has one connection, and would wait for ever. */
  sql: Sql;
  /** `work` may run again after a deadlock, so it does nothing but use its transaction. */
  transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result>;
  boss: PgBoss;
  signals: Signals;
  lead: Driver["lead"];
  close(): Promise<void>;
}

export interface Transaction {
  sql: Sql;
  /** Sends a statement whose answer is not needed, and goes on. Later ones see it; its failure fails the transaction. */
  write(...statement: Parameters<Sql>): void;
  boss: PgBoss;
  /** Puts a pg-boss call in this transaction. */
  db: Db;
  /** Takes locks of this workspace, before the next statement runs and until the transaction ends. */
  lock(...names: string[]): void;
  /** Sent once committed. */
  signal(...signal: Signal): void;
  /** For what must follow everything else that the transaction does. */
  beforeCommit(step: () => Promise<void>): void;
  afterCommit(action: () => void): void;
}

export type Location = Pick<Settings, "home" | "databaseUrl" | "databaseMayBeOthers" | "databaseSchema">;

export async function openDatabase(location: Location, log: Logger): Promise<Database> {
  const { home, databaseSchema: schema } = location;
  const driver = await openDriver(location, log);
  const sql = createSql(driver.execute);
  const boss = new PgBoss({ ...driver.bossOptions, schema: `${schema}_jobs` });
  boss.on("error", (error) => log.warn(`The job queue reported: ${error.message}`));
  let signals: Signals | undefined;
  const close = async (): Promise<void> => {
    await signals?.close();
    await boss.stop({ graceful: false });
    await driver.close();
  };
  try {
    if (!driver.shared) await backUpIfDue(driver, home, schema, log);
    await migrate(driver, schema);
    await startQueues(boss);
    signals = await openSignals(driver.shared ? { boss, sql, channel: `${schema}_signals` } : undefined, log);
  } catch (error) {
    await close();
    throw error;
  }
  const { send } = signals;

  async function attempt<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const sent: Signal[] = [];
    const actions: (() => void)[] = [];
    const result = await driver.transaction(async (execute) => {
      const sql = createSql(execute);
      const held = new Set<string>();
      const lastSteps: (() => Promise<void>)[] = [];
      const writes: Promise<unknown>[] = [];
      const tx: Transaction = {
        sql,
        write(...statement) {
          const written = sql(...statement);
          written.catch(() => {});
          writes.push(written);
        },
        boss,
        db: { executeSql: (text, values = []) => execute(text, values) },
        lock(...names) {
          const wanted = [...new Set(names)].filter((name) => !held.has(name)).sort();
          // The embedded database runs one transaction at a time.
          if (!driver.shared || wanted.length === 0) return;
          for (const name of wanted) held.add(name);
          tx.write`select pg_advisory_xact_lock(hashtextextended(${schema} || ' ' || name, 0)) from unnest(${wanted}::text[]) name`;
        },
        signal: (...signal) => sent.push(signal),
        beforeCommit: (step) => lastSteps.push(step),
        afterCommit: (action) => actions.push(action),
      };
      try {
        const result = await work(tx);
        for (const step of lastSteps) await step();
        await Promise.all(writes);
        return result;
      } catch (error) {
        if (codeOf(error) === ALREADY_FAILED) await Promise.all(writes);
        throw error;
      }
    });
    send(sent);
    for (const action of actions) action();
    return result;
  }

  return {
    sql,
    transaction: (work) =>
      pRetry(() => attempt(work), {
        retries: 5,
        minTimeout: 5,
        shouldRetry: ({ error }) => codeOf(error) === DEADLOCK,
      }),
    boss,
    signals,
    lead: driver.lead,
    close,
  };
}

export async function openDriver(location: Location, log: Logger): Promise<Driver> {
  const { home, databaseUrl, databaseSchema: schema } = location;
  if (!databaseUrl) return (await import("./embedded-driver.ts")).openEmbeddedDriver(home, schema, log);
  const driver = await (await import("./server-driver.ts")).openServerDriver(databaseUrl, schema, log);
  try {
    if (location.databaseMayBeOthers) await refuseOthersDatabase(createSql(driver.execute), schema);
    return driver;
  } catch (error) {
    await driver.close();
    throw error;
  }
}

/** Makes pg-boss's tables and the queues, and leaves nothing running. */
export async function createQueues(driver: Driver, schema: string): Promise<void> {
  const boss = new PgBoss({ ...driver.bossOptions, schema: `${schema}_jobs`, supervise: false });
  await startQueues(boss).finally(() => boss.stop({ graceful: false }));
}

async function startQueues(boss: PgBoss): Promise<void> {
  await boss.start();
  await createRunQueue(boss);
  await createTimerQueue(boss);
}
