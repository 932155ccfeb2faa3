import { randomBytes } from "node:crypto";
import { basename, dirname } from "node:path";
import { z } from "zod";
import { digest, readRecord, writeRecord } from "./records.ts";
import { removeIfEmptyInside, removeInside, renameInside, statInside, writeInside } from "./safe-files.ts";

export interface InjectedFile {
  path: string;
  content: string | Uint8Array;
  executable?: boolean;
}

const manifestSchema = z.object({
  /** By path. `stamp` tells from one `lstat` whether the file was touched since. */
  files: z.array(z.tuple([z.string(), z.object({ group: z.string(), hash: z.string(), stamp: z.string() })])),
  /** Folders that Crewline made. */
  folders: z.array(z.string()),
});

/** The files that Crewline keeps in one folder, in groups, with a manifest elsewhere. */
export interface InjectedFiles {
  root: string;
  /** Makes these the group's files. Those that it had before and no longer lists are removed. */
  put(group: string, files: InjectedFile[]): void;
  groups(): string[];
  paths(): string[];
  isIntact(group: string): boolean;
  /** Whether something is there that Crewline did not make. */
  isForeign(path: string): boolean;
}

/**
 * In an environment, what an agent left in the way of a file is set aside under a new name.
 * In a `usersFolder`, it stays and the file is left out.
 */
export function openInjectedFiles(root: string, manifestPath: string, { usersFolder = false } = {}): InjectedFiles {
  const manifest = readRecord(manifestPath, manifestSchema);
  const entries = new Map(manifest?.files);
  const folders = new Set(manifest?.folders);
  const save = (): void =>
    writeRecord(manifestPath, { files: [...entries], folders: [...folders] }, { durable: usersFolder });
  const pathsOf = (group: string): string[] =>
    [...entries].flatMap(([path, entry]) => (entry.group === group ? path : []));
  const isUntouched = (path: string): boolean => entries.get(path)?.stamp === stampOf(root, path);
  const isForeign = (path: string): boolean =>
    !entries.has(path) && !folders.has(path) && statInside(root, path) !== undefined;

  const clearWay = (path: string): boolean => {
    const isBlocked = (folder: string): boolean => statInside(root, folder)?.isDirectory() === false;
    const obstacle = parentsOf(path).find(isBlocked) ?? (isForeign(path) ? path : undefined);
    if (obstacle === undefined) return true;
    if (usersFolder) return false;
    renameInside(root, obstacle, savedName(obstacle));
    return true;
  };

  const remove = (path: string): void => {
    if (!(usersFolder && statInside(root, path)?.isDirectory())) removeInside(root, path);
    entries.delete(path);
    for (const folder of parentsOf(path).filter((parent) => folders.has(parent))) {
      removeIfEmptyInside(root, folder);
      if (!statInside(root, folder)) folders.delete(folder);
    }
  };

  return {
    root,
    put(group, files) {
      const listed = new Set(files.map(({ path }) => path));
      const stale = pathsOf(group).filter((path) => !listed.has(path));
      for (const path of stale) remove(path);
      const due = files
        .map((file) => ({ ...file, hash: digest(file.content, file.executable ? "x" : "") }))
        .filter(({ path, hash }) => !(entries.get(path)?.hash === hash && isUntouched(path)) && clearWay(path));
      // Listed before they are written, so that a crash leaves no file that is not known as Crewline's.
      for (const { path, hash } of due) {
        entries.set(path, { group, hash, stamp: "" });
        for (const folder of parentsOf(path)) if (!statInside(root, folder)) folders.add(folder);
      }
      if (stale.length + due.length > 0) save();
      for (const { path, content, executable, hash } of due) {
        writeInside(root, path, content, { mode: executable ? 0o755 : 0o644 });
        entries.set(path, { group, hash, stamp: stampOf(root, path) });
      }
      if (due.length > 0) save();
    },
    groups: () => [...new Set([...entries.values()].map(({ group }) => group))],
    paths: () => [...entries.keys()],
    isIntact: (group) => pathsOf(group).length > 0 && pathsOf(group).every(isUntouched),
    isForeign,
  };
}

/** A new name for something of the agent's that is in the way. */
export function savedName(path: string): string {
  return `${basename(path)}.saved-${randomBytes(3).toString("hex")}`;
}

/** Nearest first. */
function parentsOf(path: string): string[] {
  const parent = dirname(path);
  return parent === "." || parent === path ? [] : [parent, ...parentsOf(parent)];
}

function stampOf(root: string, path: string): string {
  const stats = statInside(root, path);
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeNs}` : "missing";
}
