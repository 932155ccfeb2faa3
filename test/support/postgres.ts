import { randomBytes } from "node:crypto";
import { cp, mkdir } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import { inject } from "vitest";
import { findPostgresPrograms } from "./postgres-server.ts";

export const hasPostgres = findPostgresPrograms() !== undefined;

/** Saves a test the embedded database's slow first start. */
export async function seedEmbeddedDatabase(home: string) {
  await mkdir(home, { recursive: true, mode: 0o700 });
  await cp(inject("embeddedTemplate"), join(home, "database"), { recursive: true });
}

/** Makes an empty database on the test run's Postgres server, and gives its URL. */
export async function createServerDatabase(serverUrl = inject("postgresUrl")) {
  if (!serverUrl) throw new Error("This test needs a Postgres server: guard it with hasPostgres.");
  const name = `test_${randomBytes(6).toString("hex")}`;
  const client = new pg.Client(serverUrl);
  await client.connect();
  await client.query(`create database ${name}`).finally(() => client.end());
  return new URL(name, serverUrl).href;
}
