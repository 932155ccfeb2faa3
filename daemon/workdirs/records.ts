import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import type { z } from "zod";

/** Reads one of the daemon's own JSON files. Nothing if it is missing, or was torn by a power cut. */
export function readRecord<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> | undefined {
  if (!existsSync(path)) return undefined;
  const text = readFileSync(path, "utf8");
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** `durable` is for what must be undone after a crash; it costs a flush to disk. */
export function writeRecord(path: string, record: unknown, { durable = false }: { durable?: boolean } = {}): void {
  writeFileAtomic.sync(path, JSON.stringify(record), { mode: 0o600, fsync: durable });
}

export function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** A short name for some content, safe in a path. */
export function digest(...parts: (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex").slice(0, 20);
}
