import { randomUUID } from "node:crypto";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { readTextFile } from "../../core/text-file.ts";

/** Unset until a daemon has run on this home. */
export function readHostId(home: string): string | undefined {
  return readTextFile(pathIn(home))?.trim();
}

export async function ensureHostId(home: string): Promise<string> {
  const known = readHostId(home);
  if (known) return known;
  const id = randomUUID();
  await writeFileAtomic(pathIn(home), id);
  return id;
}

function pathIn(home: string): string {
  return join(home, "daemon", "host-id");
}
