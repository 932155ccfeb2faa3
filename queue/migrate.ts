import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../core/errors.ts";
import { PACKAGE_ROOT, VERSION } from "../core/package.ts";
import type { Driver, Script } from "./driver.ts";
import { createSql, only, type Sql } from "./sql.ts";

const DIRECTORY = join(PACKAGE_ROOT, "migrations");

/** Applies the migrations that the database lacks: all or none, and once however many bots start together. */
export function migrate(driver: Driver, schema: string): Promise<void> {
  return driver.transaction(async (execute, script) => {
    const sql = createSql(execute);
    await applyMigrations(sql, script, dueMigrations(await lockMigrations(sql, script, schema)));
  });
}

/** Keeps others from migrating until the transaction ends. Gives the migrations that have been applied. */
export async function lockMigrations(sql: Sql, script: Script, schema: string): Promise<string[]> {
  await script(`select pg_advisory_xact_lock(hashtextextended('${schema} migrations', 0))`);
  await script(`create schema if not exists ${schema}; create table if not exists migrations (name text primary key)`);
  return appliedMigrations(sql);
}

/** Those of `names` that are not applied yet, in order. */
export async function applyMigrations(sql: Sql, script: Script, names: string[]): Promise<void> {
  for (const name of names) {
    const added = await sql`insert into migrations values (${name}) on conflict do nothing returning name`;
    if (added.length > 0) await script(readFileSync(join(DIRECTORY, name), "utf8"));
  }
}

export async function appliedMigrations(sql: Sql): Promise<string[]> {
  const { found } = only(await sql<{ found: boolean }>`select to_regclass('migrations') is not null as found`);
  return found ? (await sql<{ name: string }>`select name from migrations order by name`).map(({ name }) => name) : [];
}

export function dueMigrations(applied: string[]): string[] {
  const known = knownMigrations();
  if (applied.some((name) => !known.includes(name))) {
    throw new UserError(`This database was last used by a newer Crewline than ${VERSION}. Upgrade Crewline.`);
  }
  return known.filter((name) => !applied.includes(name));
}

export function knownMigrations(): string[] {
  return readdirSync(DIRECTORY).sort();
}
