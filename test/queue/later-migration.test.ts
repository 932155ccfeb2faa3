import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { PACKAGE_ROOT } from "../../core/package.ts";
import { createQueues, openDriver } from "../../queue/database.ts";
import { exportWorkspace } from "../../queue/export.ts";
import { importWorkspace } from "../../queue/import.ts";
import { migrate } from "../../queue/migrate.ts";
import { createSql } from "../../queue/sql.ts";
import { createServerDatabase, hasPostgres } from "../support/postgres.ts";

vi.mock("../../core/package.ts", async () => {
  const [{ mkdtempSync }, { tmpdir }] = await Promise.all([import("node:fs"), import("node:os")]);
  return { VERSION: "9.0.0", PACKAGE_ROOT: mkdtempSync(`${tmpdir()}/crewline-`) };
});

const LATER = `
  create table later (id bigint generated always as identity primary key, note text);
  insert into later (note) values ('seeded')`;

test.skipIf(!hasPostgres)("a later release's migration runs once, and its table moves with the rest", async () => {
  onTestFinished(() => rmSync(PACKAGE_ROOT, { recursive: true }));
  cpSync(join(import.meta.dirname, "../../migrations"), join(PACKAGE_ROOT, "migrations"), { recursive: true });
  writeFileSync(join(PACKAGE_ROOT, "migrations/999-later.sql"), LATER);
  const databaseUrl = await createServerDatabase();
  async function open(databaseSchema: string) {
    const driver = await openDriver({ home: PACKAGE_ROOT, databaseUrl, databaseSchema }, pino({ level: "silent" }));
    onTestFinished(() => driver.close());
    await createQueues(driver, databaseSchema);
    return driver;
  }

  const source = await open("source");
  await Promise.all([1, 2, 3].map(() => migrate(source, "source")));
  await createSql(source.execute)`insert into later (note) values ('before')`;
  const file = join(PACKAGE_ROOT, "export");
  await exportWorkspace(source, "source", file);

  const target = await open("target");
  await importWorkspace(target, "target", file);
  const sql = createSql(target.execute);
  await sql`insert into later (note) values ('after')`;
  expect(await sql`select * from later order by id`).toEqual(
    ["seeded", "before", "after"].map((note, index) => ({ id: index + 1, note })),
  );
});
