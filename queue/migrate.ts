import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../core/errors.ts";
import { PACKAGE_ROOT, VERSION } from "../core/package.ts";
import type { Driver } from "./driver.ts";
import { createSql } from "./sql.ts";

const DIRECTORY = join(PACKAGE_ROOT, "migrations");

/** Applies the migrations that the database lacks: all or none, and once however many bots start together. */
export function migrate(driver: Driver, schema: string): Promise<void> {
  return driver.transaction(async (execute, script) => {
    const sql = createSql(execute);
    await sql`select pg_advisory_xact_lock(hashtextextended(${`${schema} migrations`}, 0))`;
    await script(
      `create schema if not exists ${schema}; create table if not exists migrations (name text primary key)`,
    );
    const applied = (await sql<{ name: string }>`select name from migrations`).map((row) => row.name);
    const known = readdirSync(DIRECTORY).sort();
    if (applied.some((name) => !known.includes(name))) {
      throw new UserError(`This database was last used by a newer Crewline than ${VERSION}. Upgrade Crewline.`);
    }
    for (const name of known.filter((file) => !applied.includes(file))) {
      await script(readFileSync(join(DIRECTORY, name), "utf8"));
      await sql`insert into migrations values (${name})`;
    }
  });
}
