import fs from "node:fs";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { fromPglite } from "pg-boss";
import { UserError } from "../core/errors.ts";
import { tryLockFile } from "../core/lock.ts";
import type { Logger } from "../core/log.ts";
import { type Driver, sessionSettings } from "./driver.ts";

const VACUUM_INTERVAL_MS = 10 * 60_000;

export async function openEmbeddedDriver(home: string, schema: string, log: Logger): Promise<Driver> {
  fs.mkdirSync(home, { recursive: true, mode: 0o700 });
  // PGlite lets two processes open one directory, and then silently loses commits.
  const unlock = tryLockFile(join(home, "database.lock"));
  if (!unlock) {
    throw new UserError(`Crewline is already running on ${home}. Stop it first, or set CREWLINE_HOME for another one.`);
  }
  const directory = join(home, "database");
  if (!fs.existsSync(directory)) await createDirectory(directory);
  const pglite = await openSyncing(directory);
  await pglite.exec(sessionSettings(schema));

  // PGlite has no autovacuum.
  const vacuum = setInterval(() => {
    pglite.exec("vacuum analyze").catch((error) => log.warn({ err: error }, "could not vacuum the database"));
  }, VACUUM_INTERVAL_MS);

  return {
    execute: (text, values) => pglite.query(text, values),
    transaction: (work) =>
      pglite.transaction((transaction) =>
        work(
          (text, values) => transaction.query(text, values),
          (text) => transaction.exec(text),
        ),
      ),
    bossOptions: { db: fromPglite(pglite), backend: "pglite" },
    shared: false,
    lead: (duty, signal) => duty.perform(signal),
    async close() {
      clearInterval(vacuum);
      await pglite.close();
      unlock();
    },
  };
}

/** Builds it aside, so that a first start that is cut short leaves no half-made database behind. */
async function createDirectory(directory: string): Promise<void> {
  const draft = `${directory}.new`;
  fs.rmSync(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  for (const entry of fs.readdirSync(draft, { recursive: true, encoding: "utf8" })) syncPath(join(draft, entry));
  fs.renameSync(draft, directory);
}

interface NodeFileSystem {
  stream_ops: { fsync?: (stream: { nfd?: number; node: unknown }) => number };
  realPath(node: unknown): string;
}

/** As shipped, PGlite never syncs. This reaches into its file system, which is why its version is pinned. */
async function openSyncing(directory: string): Promise<PGlite> {
  const defaults = PGlite.defaultStartParams.filter((parameter) => parameter !== "-F");
  const pglite = await PGlite.create(directory, {
    startParams: [...defaults, "-c", "fsync=on", "-c", "wal_sync_method=fsync"],
  });
  const { NODEFS } = pglite.Module as unknown as { NODEFS: NodeFileSystem };
  NODEFS.stream_ops.fsync = (stream) => {
    if (stream.nfd === undefined) syncPath(NODEFS.realPath(stream.node));
    else fs.fsyncSync(stream.nfd);
    return 0;
  };
  return pglite;
}

function syncPath(path: string): void {
  const descriptor = fs.openSync(path, "r");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
