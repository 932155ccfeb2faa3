import { existsSync } from "node:fs";
import { join } from "node:path";
import { tryLockFile } from "../../core/lock.ts";
import { createLogger } from "../../core/log.ts";
import { createRedactor } from "../../core/redaction.ts";
import { type Location, openDriver } from "../../queue/database.ts";
import { appliedMigrations, dueMigrations } from "../../queue/migrate.ts";
import { createSql, only, type Sql } from "../../queue/sql.ts";
import { type Finding, failed, ok, skipped } from "./finding.ts";

/** The first with `idle_session_timeout`, which frees the lock of a bot that has vanished. */
const OLDEST_POSTGRES = 14;

/** Creates and migrates nothing. */
export async function checkDatabase(location: Location, botIsReady: boolean): Promise<Finding[]> {
  const { home, databaseUrl } = location;
  if (!databaseUrl) {
    // A ready bot has just had an answer from its database, and lets nobody else open an embedded one.
    if (botIsReady) return [ok("It answers the running bot.")];
    if (!existsSync(join(home, "database"))) return [ok(`The first start will create an embedded one in ${home}.`)];
    const unlock = tryLockFile(join(home, "database.lock"));
    if (!unlock) return [skipped(`Another process is using the embedded database in ${home}.`)];
    unlock();
  }
  const driver = await openDriver(location, createLogger("silent", createRedactor()));
  try {
    return [await examine(createSql(driver.execute), location)];
  } finally {
    await driver.close();
  }
}

async function examine(sql: Sql, { home, databaseUrl, databaseSchema }: Location): Promise<Finding> {
  const { version, creates } = only(
    await sql<{ version: number; creates: boolean }>`
      select current_setting('server_version_num')::int / 10000 as version,
        has_database_privilege(current_database(), 'create') as creates`,
  );
  if (version < OLDEST_POSTGRES) return failed(`Postgres ${version} is too old. Use ${OLDEST_POSTGRES} or later.`);
  if (!creates)
    return failed("The user in DATABASE_URL may not create schemas. Run `GRANT CREATE ON DATABASE name TO user`.");
  const due = dueMigrations(await appliedMigrations(sql));
  const name = databaseUrl ? `Postgres ${version}` : `The embedded database in ${home}`;
  const state = due.length > 0 ? "will be brought up to date at the next start" : "is up to date";
  return ok(`${name} answers, and the schema ${databaseSchema} ${state}.`);
}
