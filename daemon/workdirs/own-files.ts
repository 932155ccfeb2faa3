import { lstatSync, watch } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { UserError } from "../../core/errors.ts";
import { ancestorsOf, isWithin, realPathOf } from "../sandbox/paths.ts";
import type { HostSettings } from "./host.ts";
import type { LocalDirectory } from "./run-sandbox.ts";

type OwnFiles = Pick<HostSettings, "configPath" | "envPath">;

/** A sandbox can cover only a file that exists. Gives the `.env` that must be made for that, relative to `directory`. */
export function missingDotenv({ envPath }: OwnFiles, directory: string): string | undefined {
  const path = placeOf(envPath);
  return isWithin(path, directory) && inodeOf(path) === undefined ? relative(directory, path) : undefined;
}

/** A sandbox covers a link's target, and would leave the agent free to replace the link. */
export function refuseLinksToOwnFiles({ configPath, envPath }: OwnFiles, directory: string): void {
  const link = [configPath, envPath]
    .flatMap((path) => [path, ...ancestorsOf(path)])
    .map(placeOf)
    .find((path) => isWithin(path, directory) && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  if (!link) return;
  throw new UserError(
    `Crewline's own settings are read through ${link}, a link that an agent could replace. ` +
      "Put the real thing there, or start Crewline in a folder outside the project's directory.",
  );
}

/** Linux lifts the cover from a file that is replaced from outside, as many editors do to save. Gives the way to stop. */
export function watchOwnFiles(
  { configPath, envPath }: OwnFiles,
  { path: directory, use }: LocalDirectory,
  onUncovered: (error: UserError) => void,
): () => void {
  const writable = use === "in_place";
  const paths = (writable ? [configPath, envPath] : [envPath]).map((path) => realPathOf(path) ?? placeOf(path));
  const watchers = paths
    .filter((path) => isWithin(path, directory) && realPathOf(dirname(path)))
    .map((path) => {
      const covered = inodeOf(path);
      let replaced = false;
      return watch(dirname(path), (event, name) => {
        if (name !== basename(path)) return;
        // A new file often gets the number of the one just deleted.
        replaced ||= event === "rename" || inodeOf(path) !== covered;
        if (!replaced || !(writable || lstatSync(path, { throwIfNoEntry: false })?.size)) return;
        onUncovered(
          new UserError(
            `${path} was replaced during the run, and the sandbox cannot cover the new file, so the run was stopped. ` +
              "Check the file, and ask again.",
          ),
        );
      }).on("error", () => {});
    });
  return () => {
    for (const watcher of watchers) watcher.close();
  };
}

/** Where a name really is, without following the name itself. */
function placeOf(path: string): string {
  return join(realPathOf(dirname(path)) ?? dirname(path), basename(path));
}

function inodeOf(path: string): number | undefined {
  return lstatSync(path, { throwIfNoEntry: false })?.ino;
}
