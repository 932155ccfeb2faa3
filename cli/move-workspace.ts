import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserError } from "../core/errors.ts";
import { createLogger } from "../core/log.ts";
import { createRedactor } from "../core/redaction.ts";
import { loadSettings, type Settings } from "../core/settings.ts";
import { createQueues, openDriver } from "../queue/database.ts";
import type { Driver } from "../queue/driver.ts";
import { exportWorkspace } from "../queue/export.ts";
import { importWorkspace } from "../queue/import.ts";
import { appliedMigrations } from "../queue/migrate.ts";
import { createSql } from "../queue/sql.ts";

/** Changes nothing in the database, whichever release last used it. */
export async function exportTo(path: string): Promise<number> {
  const settings = loadSettings();
  const { home, databaseUrl, databaseSchema: schema } = settings;
  if (existsSync(path)) throw new UserError(`${path} already exists. Choose another name, or delete it first.`);
  const nothing = new UserError(
    `There is no workspace "${schema}" in ${databaseUrl ? "that database" : home}. Check DATABASE_URL, CREWLINE_HOME and CREWLINE_DATABASE_SCHEMA.`,
  );
  if (!databaseUrl && !existsSync(join(home, "database"))) throw nothing;
  return withDriver(settings, "exported", async (driver) => {
    if ((await appliedMigrations(createSql(driver.execute))).length === 0) throw nothing;
    return exportWorkspace(driver, schema, path);
  });
}

export async function importFrom(path: string): Promise<number> {
  const settings = loadSettings();
  if (!existsSync(path)) throw new UserError(`${path} does not exist.`);
  return withDriver(settings, "imported", async (driver) => {
    await createQueues(driver, settings.databaseSchema);
    return importWorkspace(driver, settings.databaseSchema, path);
  });
}

async function withDriver(
  settings: Settings,
  done: string,
  work: (driver: Driver) => Promise<number>,
): Promise<number> {
  const driver = await openDriver(settings, createLogger("error", createRedactor(settings.secrets)));
  try {
    return await work(driver);
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`Nothing was ${done}: ${messageOf(error)}`);
  } finally {
    await driver.close();
  }
}
