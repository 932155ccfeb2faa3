import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import type { Logger } from "../../core/log.ts";
import { botMethods } from "../../core/protocol/methods.ts";

const endingSchema = botMethods["run.finish"].params.extend({
  updates: z.array(botMethods["run.update"].params),
  batches: z.array(botMethods["run.events"].params),
});

/** An ended run's outcome, with whatever else of it the bot does not have yet. */
export type Ending = z.infer<typeof endingSchema>;

export interface OutcomeStore {
  /** What an earlier daemon could not deliver. */
  found: Ending[];
  /** Never rejects: on a full disk the outcome is still delivered from memory. */
  save(ending: Ending): Promise<void>;
  remove(run: string): Promise<void>;
}

export async function openOutcomeStore(directory: string, log: Logger): Promise<OutcomeStore> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const found: Ending[] = [];
  for (const name of await readdir(directory)) {
    const path = join(directory, name);
    try {
      found.push(endingSchema.parse(JSON.parse(await readFile(path, "utf8"))));
      // A crash between the write and its rename leaves a whole outcome under a temporary name.
      if (name.endsWith(".json")) continue;
      await save(found.at(-1) as Ending);
    } catch (error) {
      log.warn({ err: error, path }, "Dropped an outcome that cannot be read. The bot will retry its run.");
    }
    await rm(path, { force: true, recursive: true });
  }

  function save(ending: Ending): Promise<void> {
    return writeFileAtomic(join(directory, `${ending.run}.json`), JSON.stringify(ending), { mode: 0o600 }).catch(
      (error: unknown) => log.warn({ err: error, run: ending.run }, "An outcome could not be kept on disk."),
    );
  }

  return { found, save, remove: (run) => rm(join(directory, `${run}.json`), { force: true }) };
}
