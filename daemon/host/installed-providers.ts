import { readFile, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import which from "which";
import { z } from "zod";
import type { Host } from "../../core/protocol/methods.ts";
import { PROVIDERS } from "../providers/list.ts";

/** Finds the agent CLIs on `path`. None of them is run. */
export async function findInstalledProviders(path: string | undefined): Promise<Host["providers"]> {
  const found = await Promise.all(
    Object.entries(PROVIDERS).map(async ([name, { executable }]) => {
      const file = executable && (await which(executable, { path, nothrow: true }));
      return file ? [{ name, version: await versionOf(await realpath(file).catch(() => file)) }] : [];
    }),
  );
  return found.flat();
}

const packageSchema = z.object({ version: z.string(), bin: z.union([z.string(), z.record(z.string(), z.string())]) });

/** From the npm package that declares the file as a program, or else from a path such as `versions/2.1.0`. */
async function versionOf(file: string): Promise<string | undefined> {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = await readFile(join(folder, "package.json"), "utf8")
      .then((text) => packageSchema.parse(JSON.parse(text)))
      .catch(() => undefined);
    if (!manifest) continue;
    const programs = typeof manifest.bin === "string" ? [manifest.bin] : Object.values(manifest.bin);
    if (programs.some((program) => join(folder, program) === file)) return manifest.version;
  }
  return /\/versions\/(\d+\.\d+[\w.-]*)/.exec(file)?.[1];
}
