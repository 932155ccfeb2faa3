import { mkdir, readdir, rm } from "node:fs/promises";
import { join, parse } from "node:path";
import { messageOf, UserError } from "../core/errors.ts";
import type { Logger } from "../core/log.ts";
import type { Driver } from "./driver.ts";
import { appliedMigrations, dueMigrations } from "./migrate.ts";
import { createSql } from "./sql.ts";

const KEPT = 3;

/** Exports the embedded database if it is about to be migrated. The release that wrote it can import the file. */
export async function backUpIfDue(driver: Driver, home: string, schema: string, log: Logger): Promise<void> {
  const applied = await appliedMigrations(createSql(driver.execute));
  const [next] = dueMigrations(applied);
  if (!next || applied.length === 0) return;
  const directory = join(home, "backups", schema);
  const path = join(directory, `before-${parse(next).name}.jsonl.gz`);
  try {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    await (await import("./export.ts")).exportWorkspace(driver, schema, path);
  } catch (error) {
    throw new UserError(
      `The database was not upgraded, since it could not be backed up first (${messageOf(error)}). Make room in ${directory} and start again.`,
    );
  }
  log.info(`The database was backed up to ${path} before its upgrade.`);
  const others = (await readdir(directory)).filter((name) => /^before-/.test(name) && join(directory, name) !== path);
  for (const name of others.sort().slice(0, 1 - KEPT)) await rm(join(directory, name));
}
