import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../core/package.ts";

/** Writes the `crewline` that agents find first on `PATH`: this package on this Node. Gives its folder. */
export function writeShim(directory: string): string {
  const folder = join(directory, "bin");
  const command = [process.execPath, join(PACKAGE_ROOT, "dist/cli/in-run.cjs")].map(quote).join(" ");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "crewline"), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
  return folder;
}

function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
