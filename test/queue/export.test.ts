import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { createQueues, openDatabase, openDriver } from "../../queue/database.ts";
import { exportWorkspace } from "../../queue/export.ts";
import { importWorkspace } from "../../queue/import.ts";
import { applyMigrations, knownMigrations, lockMigrations } from "../../queue/migrate.ts";
import { createSql } from "../../queue/sql.ts";
import { agents, startDrivenBot } from "../bot/driven-bot.ts";
import { createServerDatabase, hasPostgres, seedEmbeddedDatabase } from "../support/postgres.ts";

const log = pino({ level: "silent" });
const AWKWARD = "quotes \" ' \\ \\N, a tab\t, lines\n\u2028 and 🦀";

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "crewline-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** What does not depend on the order of rows or on the workspace's schema. */
const contentOf = (path: string) => gunzipSync(readFileSync(path)).toString().split("\n").sort();

test.skipIf(!hasPostgres)("a workspace moves whole from the embedded database to a server, or not at all", async () => {
  const config = {
    agents: agents("coder"),
    autopilots: { nightly: { agent: "coder", cron: "0 3 1 1 *", instructions: "Tidy up." } },
  };
  const old = await startDrivenBot(config, { embedded: true });
  await old.send("local:move", AWKWARD);
  const [pending] = await old.runs("local:move");

  const folder = scratch();
  const [file, again, cut] = ["export", "again", "cut"].map((name) => join(folder, name));
  await old.stop();
  const source = await openDriver(old.settings, log);
  await source.execute("insert into cursors select n, n from generate_series(1, 1000) n", []);
  const rows = await exportWorkspace(source, "crewline", file).finally(() => source.close());

  const env = { DATABASE_URL: await createServerDatabase(), CREWLINE_DATABASE_SCHEMA: "moved" };
  const target = await openDriver({ home: folder, databaseUrl: env.DATABASE_URL, databaseSchema: "moved" }, log);
  onTestFinished(() => target.close());
  await createQueues(target, "moved");
  const [whole, text] = [readFileSync(file), gunzipSync(readFileSync(file)).toString()];
  const withoutEnd = gzipSync(text.replace(/.*\n$/, ""));
  for (const damaged of [whole.subarray(0, whole.length >> 1), whole.subarray(0, -1), withoutEnd, "", "agents:"]) {
    writeFileSync(cut, damaged);
    await expect(importWorkspace(target, "moved", cut)).rejects.toThrow("is cut off or damaged");
  }
  writeFileSync(cut, gzipSync(text.replace("001-initial", "999-future")));
  await expect(importWorkspace(target, "moved", cut)).rejects.toThrow("is from a newer Crewline");

  expect(await importWorkspace(target, "moved", file)).toBe(rows);
  await expect(importWorkspace(target, "moved", file)).rejects.toThrow("is not empty");
  await exportWorkspace(target, "moved", again);
  expect(contentOf(again)).toEqual(contentOf(file));
  expect(text).toContain('"timers"');

  const moved = await startDrivenBot(config, { env });
  await moved.send("local:move", "and one more");
  const [claim] = await (await moved.connect()).claim();
  expect(claim.run).toBe(pending.id);
  expect(claim.wakes.map(({ comment }) => comment?.body)).toEqual([AWKWARD, "and one more"]);
  await moved.close();
});

test("the embedded database is backed up before an upgrade, and a later release imports that backup", async () => {
  const home = scratch();
  await seedEmbeddedDatabase(home);
  const location = { home, databaseSchema: "older" };
  const older = await openDriver(location, log);
  await older.transaction(async (execute, script) => {
    const sql = createSql(execute);
    await lockMigrations(sql, script, "older");
    await applyMigrations(sql, script, knownMigrations().slice(0, 1));
    await sql`insert into cursors values ('kept', ${AWKWARD})`;
  });
  await older.close();
  await (await openDatabase(location, log)).close();

  const backups = join(home, "backups", "older");
  expect(readdirSync(backups)).toEqual(["before-002-automation.jsonl.gz"]);
  const restored = await openDriver({ home, databaseSchema: "restored" }, log);
  try {
    await createQueues(restored, "restored");
    await importWorkspace(restored, "restored", join(backups, "before-002-automation.jsonl.gz"));
    const sql = createSql(restored.execute);
    expect(await sql`select value from cursors`).toEqual([{ value: AWKWARD }]);
    expect(await sql`select from migrations`).toHaveLength(knownMigrations().length);
  } finally {
    await restored.close();
  }
});
