import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { z } from "zod";
import { codeOf, messageOf, UserError } from "../core/errors.ts";
import { VERSION } from "../core/package.ts";
import { EXPORT_FORMAT } from "./export.ts";
import { knownMigrations } from "./migrate.ts";

const BATCH_CHARACTERS = 2 ** 20;

const versionSchema = z.object({ crewline: z.string(), format: z.int(), migrations: z.array(z.string()).default([]) });
const tableSchema = z.object({ table: z.string(), columns: z.array(z.string()) });
const endSchema = z.object({ rows: z.int(), sequences: z.array(z.object({ name: z.string(), value: z.string() })) });

export type ExportPart =
  | { kind: "header"; migrations: string[] }
  /** `json` is an array of rows. */
  | ({ kind: "rows"; json: string } & z.infer<typeof tableSchema>)
  | ({ kind: "end" } & z.infer<typeof endSchema>);

/** Reads an export, a batch of rows at a time. It ends without an error only if the whole file is sound. */
export async function* readExport(path: string): AsyncGenerator<ExportPart> {
  try {
    const input = pipeline(createReadStream(path), createGunzip(), () => {});
    yield* partsOf(linesOf(input.setEncoding("utf8")), path);
  } catch (error) {
    if (error instanceof UserError) throw error;
    if (/^E[A-Z]+$/.test(codeOf(error) ?? "")) throw new UserError(`Cannot read ${path}: ${messageOf(error)}`);
    throw new UserError(
      `${path} is cut off or damaged, or is not from \`crewline db export\`. Nothing was imported. Copy or export it again.`,
      { cause: error },
    );
  }
}

/** `readline` would also end a line at U+2028, which JSON leaves as it is. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}

async function* partsOf(lines: AsyncIterable<string>, path: string): AsyncGenerator<ExportPart> {
  let begun = false;
  let table: z.infer<typeof tableSchema> | undefined;
  let end: z.infer<typeof endSchema> | undefined;
  const batch: string[] = [];
  let characters = 0;
  let rows = 0;
  for await (const line of lines) {
    if (!begun) {
      yield { kind: "header", migrations: checkVersion(line, path) };
      begun = true;
      continue;
    }
    const isRow = line.startsWith("[");
    if (batch.length > 0 && (!isRow || characters > BATCH_CHARACTERS)) {
      yield { kind: "rows", ...tableSchema.parse(table), json: `[${batch.splice(0).join()}]` };
      characters = 0;
    }
    if (isRow) {
      batch.push(line);
      characters += line.length;
      rows++;
      continue;
    }
    const next = z.union([tableSchema, endSchema]).parse(JSON.parse(line));
    if ("table" in next) table = next;
    else end = next;
  }
  if (end?.rows !== rows) throw new Error("Rows are missing.");
  yield { kind: "end", ...end };
}

function checkVersion(line: string, path: string): string[] {
  const { crewline, format, migrations } = versionSchema.parse(JSON.parse(line));
  const known = knownMigrations();
  if (format === EXPORT_FORMAT && migrations.every((name) => known.includes(name))) return migrations;
  throw new UserError(`${path} is from a newer Crewline (${crewline}) than this one (${VERSION}). Upgrade Crewline.`);
}
