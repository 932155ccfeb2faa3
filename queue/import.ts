import { UserError } from "../core/errors.ts";
import type { Driver, Execute, Script } from "./driver.ts";
import { type ExportPart, readExport } from "./export-file.ts";
import { applyMigrations, knownMigrations, lockMigrations } from "./migrate.ts";
import { createSql, json } from "./sql.ts";
import { BULK_SETTINGS, listTables, type Table } from "./tables.ts";

/**
 * Fills an empty workspace from an export, all or nothing: builds the tables as they were then, loads them, and
 * applies the migrations since. pg-boss's tables must be there already. Gives the number of rows.
 */
export function importWorkspace(driver: Driver, schema: string, path: string): Promise<number> {
  return driver.transaction(async (execute, script) => {
    const sql = createSql(execute);
    await script(BULK_SETTINGS);
    const applied = await lockMigrations(sql, script, schema);
    await refuseUnlessEmpty(execute, script, await listTables(sql, schema));

    let tables: Table[] = [];
    let restoreKeys = "";
    let rows = 0;
    for await (const part of readExport(path)) {
      if (part.kind === "header") {
        if (applied.some((name) => !part.migrations.includes(name)))
          throw new UserError(`This database was set up by a newer Crewline than ${path} was. ${USE_A_NEW_ONE}`);
        await applyMigrations(sql, script, part.migrations);
        tables = await listTables(sql, schema);
        restoreKeys = await dropForeignKeys(execute, script, schema);
        // Any rows that those migrations made are in the export too.
        await script(tables.map(({ target }) => `delete from ${target};`).join(""));
      } else if (part.kind === "rows") await insertRows(execute, tables, part);
      else {
        await sql`
          select setval(quote_ident(name)::regclass, value)
          from jsonb_to_recordset(${json(part.sequences)}) as exported(name text, value bigint)`;
        rows = part.rows;
      }
    }
    await script(restoreKeys);
    await applyMigrations(sql, script, knownMigrations());
    await script(`analyze ${(await listTables(sql, schema)).map(({ target }) => target).join()}`);
    return rows;
  });
}

const USE_A_NEW_ONE =
  "Import before Crewline first starts there: set DATABASE_URL, CREWLINE_DATABASE_SCHEMA or CREWLINE_HOME to a new one.";

async function refuseUnlessEmpty(execute: Execute, script: Script, tables: Table[]): Promise<void> {
  // Keeps a running bot from writing meanwhile.
  await script(`lock ${tables.map(({ target }) => target).join()} in exclusive mode`);
  for (const { name, target } of tables) {
    if ((await execute(`select from ${target} limit 1`, [])).rows.length > 0)
      throw new UserError(`This database is not empty (it has ${name}), so nothing was imported. ${USE_A_NEW_ONE}`);
  }
}

/** Lets rows come in any order. Gives the statements that put the keys back, and so check them. */
async function dropForeignKeys(execute: Execute, script: Script, schema: string): Promise<string> {
  const keys = await createSql(execute)<{ drop: string; add: string }>`
    select format('alter table %s drop constraint %I;', conrelid::regclass, conname) as drop,
      format('alter table %s add constraint %I %s;', conrelid::regclass, conname, pg_get_constraintdef(oid)) as add
    from pg_constraint where contype = 'f' and connamespace = quote_ident(${schema})::regnamespace`;
  await script(keys.map(({ drop }) => drop).join(""));
  return keys.map(({ add }) => add).join("");
}

/** Names in the file are only looked up, and never become part of a statement. */
async function insertRows(execute: Execute, tables: Table[], part: ExportPart & { kind: "rows" }): Promise<void> {
  const table = tables.find(({ name }) => name === part.table);
  if (!table)
    throw new UserError(`The export has a table, ${part.table}, that is not Crewline's. Nothing was imported.`);
  // pg-boss's columns change with its version, not with the migrations.
  const columns = table.columns.filter(({ name }) => part.columns.includes(name));
  const values = columns.map(({ name, type }) => `(cells ->> ${part.columns.indexOf(name)})::${type}`);
  await execute(
    `insert into ${table.target} (${columns.map(({ target }) => target).join()}) overriding system value
    select ${values.join()} from jsonb_array_elements($1::text::jsonb) cells`,
    [part.json],
  );
}
