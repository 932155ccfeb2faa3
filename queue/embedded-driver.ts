import fs from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { PGlite } from "@electric-sql/pglite";
import pLimit from "p-limit";
import { fromPglite } from "pg-boss";
import { UserError } from "../core/errors.ts";
import { tryLockFile } from "../core/lock.ts";
import type { Logger } from "../core/log.ts";
import { BEGIN, type Driver, type Execute, sessionSettings } from "./driver.ts";
import { DatabaseOutage, rethrowCrash } from "./outage.ts";
import { abandon, createDirectory, openSyncing } from "./pglite-files.ts";
import { preparedStatements } from "./pglite-statements.ts";

const LONGEST_TURN_MS = 10;
const VACUUM_INTERVAL_MS = 10 * 60_000;
/** Room for the two log segments that recovery may write. */
const RECOVERY_MIB = 32;

export async function openEmbeddedDriver(home: string, schema: string, log: Logger): Promise<Driver> {
  fs.mkdirSync(home, { recursive: true, mode: 0o700 });
  const directory = join(home, "database");
  // Root would leave files that their owner could not replace.
  if (process.getuid?.() === 0 && fs.statSync(directory, { throwIfNoEntry: false })?.uid)
    throw new UserError(`The embedded database in ${home} is another user's. Run this as that user.`);
  // PGlite lets two processes open one directory, and then silently loses commits.
  const unlock = tryLockFile(join(home, "database.lock"));
  if (!unlock) {
    throw new UserError(`Crewline is already running on ${home}. Stop it first, or set CREWLINE_HOME for another one.`);
  }
  const fullDisk = `The disk that holds ${home} is full. Free at least ${RECOVERY_MIB} MiB.`;

  let statements: Execute;

  async function open(): Promise<PGlite> {
    if (!fs.existsSync(directory)) await createDirectory(directory);
    const opened = await openSyncing(directory);
    await opened.exec(sessionSettings(schema));
    statements = preparedStatements(opened);
    return opened;
  }

  let pglite: PGlite | undefined = await open().catch((error) => {
    unlock();
    throw hasRoom(home) ? error : new UserError(fullDisk);
  });
  let closed = false;
  const inTurn = pLimit(1);
  const giveWay = sharingTheThread();

  /** A server restarts after a write has failed. PGlite goes on with broken state, so it is restarted here. */
  const use = <Result>(work: (opened: PGlite) => Promise<Result>): Promise<Result> =>
    inTurn(async () => {
      await giveWay();
      if (!pglite) {
        if (closed || !hasRoom(home)) throw new DatabaseOutage(closed ? "It is closed." : fullDisk);
        pglite = await open().catch((error): never => {
          throw new DatabaseOutage(error);
        });
        log.info("The database is back.");
      }
      try {
        return await work(pglite);
      } catch (error) {
        if (error instanceof DatabaseOutage) {
          log.error(`${error.message}. Nothing is taken in until it has been restarted.`);
          abandon(pglite);
          pglite = undefined;
        }
        throw error;
      }
    });
  const query = <Row>(text: string, values?: unknown[]): Promise<{ rows: Row[] }> =>
    use(() => statements(text, values ?? []).catch(rethrowCrash)) as Promise<{ rows: Row[] }>;
  const exec = (text: string): ReturnType<PGlite["exec"]> => use((opened) => opened.exec(text).catch(rethrowCrash));

  // PGlite has no autovacuum.
  const vacuum = setInterval(() => {
    exec("vacuum analyze").catch((error) => log.warn({ err: error }, "could not vacuum the database"));
  }, VACUUM_INTERVAL_MS);

  return {
    execute: query,
    transaction: (work) =>
      use(async (opened) => {
        const inOrder = pLimit(1);
        const script = (text: string): Promise<unknown> => inOrder(() => opened.exec(text).catch(rethrowCrash));
        await script(BEGIN);
        try {
          const result = await work((text, values) => inOrder(statements, text, values).catch(rethrowCrash), script);
          await script("commit");
          return result;
        } catch (error) {
          if (!(error instanceof DatabaseOutage)) await script("rollback");
          throw error;
        }
      }),
    bossOptions: { db: fromPglite({ query, exec }), backend: "pglite" },
    shared: false,
    lead: (duty, signal) => duty.perform(signal),
    close: () =>
      inTurn(async () => {
        if (closed) return;
        clearInterval(vacuum);
        closed = true;
        await pglite?.close();
        pglite = undefined;
        unlock();
      }),
  };
}

/** PGlite works on this thread and never waits, so a backlog would keep every socket and timer from its turn. */
function sharingTheThread(): () => Promise<void> {
  let busySince: number | undefined;
  return async () => {
    if (busySince !== undefined && performance.now() - busySince > LONGEST_TURN_MS) await nextTurn();
    if (busySince !== undefined) return;
    busySince = performance.now();
    setImmediate(() => {
      busySince = undefined;
    });
  };
}

function hasRoom(path: string): boolean {
  const { bavail, bsize } = fs.statfsSync(path);
  return bavail * bsize >= RECOVERY_MIB * 2 ** 20;
}
