import { type PGlite, parse, protocol } from "@electric-sql/pglite";
import type { Execute } from "./driver.ts";

const { serialize } = protocol;

/**
 * Runs statements as named ones, which are parsed and planned once. PGlite's own `query` does both every time, and
 * that is most of what a small statement costs. The caller runs one at a time.
 */
export function preparedStatements(pglite: PGlite): Execute {
  const prepared = new Map<string, { name: string; types: number[] }>();
  let count = 0;

  async function exchange(...messages: Uint8Array[]): ReturnType<PGlite["execProtocolStream"]> {
    try {
      return await pglite.execProtocolStream(Buffer.concat(messages));
    } finally {
      await pglite.execProtocolStream(serialize.sync());
    }
  }

  async function prepare(text: string): Promise<{ name: string; types: number[] }> {
    const name = `s${count++}`;
    const answer = await exchange(serialize.parse({ name, text }), serialize.describe({ type: "S", name }));
    const statement = { name, types: parse.parseDescribeStatementResults(answer) };
    prepared.set(text, statement);
    return statement;
  }

  return async (text, values) => {
    const { name, types } = prepared.get(text) ?? (await prepare(text));
    const bound = types.map((type, index) => {
      const value = values[index] ?? null;
      return value === null ? null : (pglite.serializers[type] ?? String)(value);
    });
    const answer = await exchange(
      serialize.bind({ statement: name, values: bound }),
      serialize.describe({ type: "P" }),
      serialize.execute(),
    );
    return { rows: parse.parseResults(answer, pglite.parsers).flatMap(({ rows }) => rows) };
  };
}
