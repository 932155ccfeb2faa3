import fs from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { PGlite } from "@electric-sql/pglite";

// Optimising Postgres's WebAssembly takes up to 500 MB and half a second of each start, and a mention gains nothing.
setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");

/** PGlite's insides, as far as they are used here. They are why its version is pinned. */
interface Insides {
  FS: { quit(): void };
  NODEFS: {
    stream_ops: { fsync?: (stream: { nfd?: number; node: unknown }) => number };
    realPath(node: unknown): string;
  };
}

/** Builds it aside, so that a first start that is cut short leaves no half-made database behind. */
export async function createDirectory(directory: string): Promise<void> {
  const draft = `${directory}.new`;
  fs.rmSync(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  for (const entry of fs.readdirSync(draft, { recursive: true, encoding: "utf8" })) syncPath(join(draft, entry));
  fs.renameSync(draft, directory);
}

/** As shipped, PGlite never syncs. */
export async function openSyncing(directory: string): Promise<PGlite> {
  const defaults = PGlite.defaultStartParams.filter((parameter) => parameter !== "-F");
  const pglite = await PGlite.create(directory, {
    startParams: [...defaults, "-c", "fsync=on", "-c", "wal_sync_method=fsync"],
  });
  const { NODEFS } = pglite.Module as unknown as Insides;
  NODEFS.stream_ops.fsync = (stream) => {
    if (stream.nfd === undefined) syncPath(NODEFS.realPath(stream.node));
    else fs.fsyncSync(stream.nfd);
    return 0;
  };
  return pglite;
}

/** Lets go of its files as a crash would. Closing it would write out memory that can no longer be trusted. */
export function abandon(pglite: PGlite): void {
  (pglite.Module as unknown as Insides).FS.quit();
}

function syncPath(path: string): void {
  const descriptor = fs.openSync(path, "r");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
