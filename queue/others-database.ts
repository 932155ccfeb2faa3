import { UserError } from "../core/errors.ts";
import { only, type Sql } from "./sql.ts";

/** Keeps a first start out of a database in which only something else has tables. */
export async function refuseOthersDatabase(sql: Sql, schema: string): Promise<void> {
  const { ours, theirs } = only(
    await sql<{ ours: boolean; theirs: string | null }>`
      select exists (select from pg_namespace where nspname in (${schema}, ${`${schema}_jobs`})) as ours, (
        select min(oid::regclass::text) from pg_class
        where relkind = 'r' and relnamespace::regnamespace::text !~ '^(pg_|information_schema$)'
          and not exists (select from pg_depend where objid = pg_class.oid and deptype = 'e')
      ) as theirs`,
  );
  if (ours || !theirs) return;
  throw new UserError(
    `The DATABASE_URL in .env looks like another application's: its database has the table ${theirs}, and none of Crewline's. ` +
      "Nothing in it was changed. Set CREWLINE_DATABASE_URL to `embedded`, or to the database that Crewline should use.",
  );
}
