import type { Execute } from "./driver.ts";

/** Runs a statement written as a tagged template. Values are always bound, never spliced in. */
export type Sql = <Row = unknown>(strings: TemplateStringsArray, ...values: unknown[]) => Promise<Row[]>;

export function createSql(execute: Execute): Sql {
  return async <Row>(strings: TemplateStringsArray, ...values: unknown[]) => {
    const text = strings.reduce((sofar, part, index) => `${sofar}$${index}${part}`);
    return (await execute(text, values.map(storable))).rows as Row[];
  };
}

/** A value for a `jsonb` parameter. */
export function json(value: unknown): string | null {
  if (value === undefined || value === null) return null;
  return JSON.stringify(value, (_key, item) => (typeof item === "string" ? storable(item) : item));
}

/** The row of a statement that always gives one. */
export function only<Row>([row]: Row[]): Row {
  if (row === undefined) throw new Error("A statement that always gives a row gave none.");
  return row;
}

/** Postgres stores neither NUL nor half a surrogate pair. */
function storable(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed().replaceAll("\0", "\uFFFD");
  return Array.isArray(value) ? value.map(storable) : (value ?? null);
}
