import pg from "pg";
import type { Sql } from "./sql.ts";

/** Of pg-boss's tables, those that hold work. It fills the others by itself. */
const JOB_TABLES = ["job", "schedule"];

export interface Table {
  /** Without the workspace's schema, which may differ between databases: `runs`, or `jobs.job`. */
  name: string;
  /** Quoted, for use in a statement. */
  target: string;
  columns: Column[];
}

interface Column {
  name: string;
  target: string;
  type: string;
}

/** The tables that hold a workspace, from the catalogue, without the columns that Postgres works out. */
export async function listTables(sql: Sql, schema: string): Promise<Table[]> {
  const found = await sql<{ nspname: string; relname: string; columns: Omit<Column, "target">[] }>`
    select nspname::text, relname::text,
      json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod)) order by attnum) as columns
    from pg_class join pg_namespace on pg_namespace.oid = relnamespace join pg_attribute on attrelid = pg_class.oid
    where relkind in ('r', 'p') and not relispartition and attnum > 0 and not attisdropped and attgenerated = ''
      and (nspname::text = ${schema} and relname <> 'migrations'
        or nspname::text = ${`${schema}_jobs`} and relname::text = any(${JOB_TABLES}::text[]))
    group by nspname, relname order by nspname, relname`;
  return found.map(({ nspname, relname, columns }) => ({
    name: nspname === schema ? relname : `jobs.${relname}`,
    target: `${pg.escapeIdentifier(nspname)}.${pg.escapeIdentifier(relname)}`,
    columns: columns.map((column) => ({ ...column, target: pg.escapeIdentifier(column.name) })),
  }));
}

/** For a transaction that reads or writes whole tables as text, at the pace of a file. */
export const BULK_SETTINGS = `
  set local enable_seqscan = on; set local idle_in_transaction_session_timeout = 0; set local statement_timeout = 0;
  set local datestyle = iso; set local intervalstyle = postgres; set local extra_float_digits = 3`;
