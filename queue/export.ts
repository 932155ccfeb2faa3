import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { VERSION } from "../core/package.ts";
import type { Driver, Execute } from "./driver.ts";
import { appliedMigrations } from "./migrate.ts";
import { createSql } from "./sql.ts";
import { BULK_SETTINGS, listTables } from "./tables.ts";

export const EXPORT_FORMAT = 1;

const ROWS_PER_FETCH = 200;

/**
 * Writes one moment of a workspace as gzipped JSON lines: a header; each table's columns, then its rows as arrays of
 * Postgres's own text; and last the number of rows. The file gets its name only once it is whole. Gives that number.
 */
export async function exportWorkspace(driver: Driver, schema: string, path: string): Promise<number> {
  const draft = `${path}.${process.pid}.part`;
  const total = { rows: 0 };
  try {
    await driver.transaction(async (execute, script) => {
      await script(`set transaction isolation level repeatable read, read only; ${BULK_SETTINGS}`);
      await pipeline(
        linesOf(execute, schema, total),
        createGzip(),
        createWriteStream(draft, { mode: 0o600, flush: true }),
      );
    });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  return total.rows;
}

async function* linesOf(execute: Execute, schema: string, total: { rows: number }): AsyncGenerator<string> {
  const sql = createSql(execute);
  const line = (value: object): string => `${JSON.stringify(value)}\n`;
  const migrations = await appliedMigrations(sql);
  yield line({ crewline: VERSION, format: EXPORT_FORMAT, migrations });

  for (const { name, target, columns } of await listTables(sql, schema)) {
    yield line({ table: name, columns: columns.map((column) => column.name) });
    const values = columns.map((column) => `${column.target}::text`).join();
    await execute(`declare exported cursor for select to_json(array[${values}])::text as line from ${target}`, []);
    for (let more = true; more; ) {
      const rows = (await execute(`fetch ${ROWS_PER_FETCH} from exported`, [])).rows as { line: string }[];
      for (const row of rows) yield `${row.line}\n`;
      total.rows += rows.length;
      more = rows.length === ROWS_PER_FETCH;
    }
    await sql`close exported`;
  }

  const sequences = await sql`
    select sequencename::text as name, last_value::text as value from pg_sequences
    where schemaname::text = ${schema} and last_value is not null order by 1`;
  yield line({ rows: total.rows, sequences });
}
