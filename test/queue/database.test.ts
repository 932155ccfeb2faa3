import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../queue/database.ts";
import { createServerDatabase, hasPostgres, seedEmbeddedDatabase } from "../support/postgres.ts";

async function open(databaseUrl?: string) {
  const home = mkdtempSync(join(tmpdir(), "crewline-"));
  if (!databaseUrl) await seedEmbeddedDatabase(home);
  const db = await openDatabase({ home, databaseUrl, databaseSchema: "crewline" }, pino({ level: "silent" }));
  onTestFinished(() => db.close().finally(() => rmSync(home, { recursive: true })));
  return db;
}

test.for(hasPostgres ? ["embedded", "server"] : ["embedded"])(
  "on the %s database, a write that nobody awaits is seen by later statements, and its failure undoes all",
  async (kind) => {
    const db = await open(kind === "server" ? await createServerDatabase() : undefined);
    const insert = (keys: string[], thenRead: boolean) =>
      db.transaction(async (tx) => {
        for (const key of keys) tx.write`insert into cursors values (${key}, '')`;
        return thenRead && (await tx.sql`select from cursors`).length;
      });
    for (const thenRead of [true, false])
      await expect(insert(["a", "a", "b"], thenRead)).rejects.toMatchObject({ code: "23505" });
    expect(await insert(["a", "b"], true)).toBe(2);
  },
);

test.skipIf(!hasPostgres)("more signals than fit one notification reach another bot, and each bot once", async () => {
  const url = await createServerDatabase();
  const bots = [await open(url), await open(url)];
  const heard = bots.map(({ signals }) => {
    const threads: string[] = [];
    signals.events.on("thread", (thread) => threads.push(thread));
    return threads;
  });
  const threads = Array.from({ length: 500 }, (_, index) => `local:größe\n${index}`);
  bots[0]!.signals.send(threads.map((thread) => ["thread", thread]));
  await expect.poll(() => heard).toEqual([threads, threads]);
});
