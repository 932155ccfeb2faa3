import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { openDatabase } from "../../queue/database.ts";
import { seedEmbeddedDatabase } from "../support/postgres.ts";

test("the embedded database syncs every commit, admits one process, and refuses data from a newer release", async () => {
  const home = fs.mkdtempSync(join(tmpdir(), "crewline-"));
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  await seedEmbeddedDatabase(home);
  const open = () => openDatabase({ home, databaseSchema: "crewline" }, pino({ level: "silent" }));
  const db = await open();

  const fsync = vi.spyOn(fs, "fsyncSync");
  for (let commit = 0; commit < 10; commit++) await db.sql`insert into cursors values (${`key ${commit}`}, '')`;
  expect(fsync.mock.calls.length).toBeGreaterThanOrEqual(10);

  // A backlog leaves the event loop its turns.
  let turned = false;
  setImmediate(() => {
    turned = true;
  });
  await Promise.all([1, 2, 3].map(() => db.sql`select count(*) from generate_series(1, 500000)`));
  expect(turned).toBe(true);

  await expect(open()).rejects.toThrow("Crewline is already running");
  await db.sql`insert into migrations values ('999-from-the-future.sql')`;
  await db.close();
  await expect(open()).rejects.toThrow("last used by a newer Crewline");

  if (process.getuid?.() !== 0) return;
  fs.chownSync(join(home, "database"), 65534, 65534);
  await expect(open()).rejects.toThrow("is another user's");
});
