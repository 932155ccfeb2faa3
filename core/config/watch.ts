import { once } from "node:events";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { watch } from "chokidar";
import pLimit from "p-limit";
import { messageOf } from "../errors.ts";
import type { Logger } from "../log.ts";
import { refuseUnreviewedChange } from "./exposed.ts";
import { loadConfig } from "./load.ts";
import type { Config, LiveConfig } from "./schema.ts";

/** Loads the configuration and reloads it when the file changes. A bad edit is logged and changes nothing. */
export async function watchConfig(path: string, log: Logger): Promise<LiveConfig & { close(): Promise<void> }> {
  let current = loadConfig(path);
  const listeners: (() => void)[] = [];

  let prepare = async (_next: Config): Promise<void> => {};
  const oneAtATime = pLimit(1);

  async function reload(): Promise<void> {
    try {
      const next = loadConfig(path);
      if (isDeepStrictEqual(next, current)) return;
      refuseUnreviewedChange(path, current, next);
      await prepare(next);
      current = next;
    } catch (error) {
      log.error(`The configuration was not reloaded, and the last good one stays in use.\n${messageOf(error)}`);
      return;
    }
    for (const listener of listeners) listener();
    log.info("The configuration was reloaded.");
  }

  // Half a file can be valid, and its missing agents would have their pending runs cancelled.
  const watcher = watch(path, { ignoreInitial: true, awaitWriteFinish: { stabilityThreshold: 100, pollInterval: 25 } });
  watcher.on("all", () => oneAtATime(reload));
  watcher.on("error", (error) => log.error(`Changes to ${path} need a restart: ${messageOf(error)}`));
  await once(watcher, "ready").catch(() => {});
  await oneAtATime(reload);

  return {
    get current() {
      return current;
    },
    directory: dirname(path),
    prepareWith(step) {
      prepare = step;
    },
    onChange: (listener) => void listeners.push(listener),
    close: () => watcher.close(),
  };
}
