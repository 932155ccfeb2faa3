import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import pLimit from "p-limit";
import type { Logger } from "../../core/log.ts";
import { namesIn } from "./records.ts";
import { renameInside } from "./safe-files.ts";

/** Deleting a large tree takes long. Moving it here first makes it vanish at once, out of any agent's reach. */
export interface Trash {
  put(root: string, path: string): void;
  empty(): Promise<void>;
}

export function openTrash(directory: string, log: Logger): Trash {
  const oneAtATime = pLimit(1);
  const empty = (): Promise<void> =>
    oneAtATime(async () => {
      for (const name of namesIn(directory)) {
        // Some tools, such as Go, leave read-only folders. Neither command follows a link that it finds.
        const script = 'rm -rf "$0" 2>/dev/null || { chmod -R u+rwx "$0"; rm -rf "$0"; }';
        const options = { reject: false, env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } };
        const { failed, stderr } = await execa("/bin/sh", ["-c", script, join(directory, name)], options);
        if (failed) log.warn({ stderr }, "could not empty the trash");
      }
    });
  return {
    put(root, path) {
      const bag = join(directory, randomUUID());
      mkdirSync(bag, { recursive: true, mode: 0o700 });
      renameInside(root, path, join(bag, "item"));
      void empty();
    },
    empty,
  };
}
