/**
 * File operations in folders that an agent can write. `root` is trusted; nothing below it is ever followed, and only
 * regular files are opened. They are synchronous because each is a few system calls on a small file.
 */
import { randomBytes } from "node:crypto";
import fs, { type BigIntStats, constants } from "node:fs";
import { dirname, isAbsolute, join, normalize, resolve } from "node:path";
import { codeOf, UserError } from "../../core/errors.ts";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
const DEFAULT_MAX_BYTES = 16 * 2 ** 20;

/** Replaces the file in one step. Folders are made as needed; links and special files in the way are removed. */
export function writeInside(
  root: string,
  path: string,
  content: string | Uint8Array,
  { mode = 0o644, owner }: { mode?: number; owner?: { uid: number; gid: number } } = {},
): void {
  replace(root, path, (draft) => {
    const descriptor = fs.openSync(draft, "wx", mode);
    try {
      fs.writeFileSync(descriptor, content);
      if (owner && process.getuid?.() === 0) fs.fchownSync(descriptor, owner.uid, owner.gid);
      fs.fchmodSync(descriptor, mode);
    } finally {
      fs.closeSync(descriptor);
    }
  });
}

/** Makes `path` a symbolic link to `target`, in the way of `writeInside`. */
export function linkInside(root: string, path: string, target: string): void {
  if (readLinkInside(root, path) !== target) replace(root, path, (draft) => fs.symlinkSync(target, draft));
}

/** Nothing unless a regular file is there. */
export function readInside(
  root: string,
  path: string,
  { maxBytes = DEFAULT_MAX_BYTES }: { maxBytes?: number } = {},
): Buffer | undefined {
  return atEntry(root, path, (entry) => {
    if (!fs.lstatSync(entry).isFile()) return undefined;
    const descriptor = fs.openSync(entry, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    try {
      const stats = fs.fstatSync(descriptor);
      if (!stats.isFile()) return undefined;
      if (stats.size > maxBytes) throw new UserError(`${join(root, path)} is larger than ${maxBytes} bytes.`);
      const content = Buffer.alloc(stats.size);
      return content.subarray(0, fs.readSync(descriptor, content));
    } finally {
      fs.closeSync(descriptor);
    }
  });
}

export function statInside(root: string, path: string): BigIntStats | undefined {
  return atEntry(root, path, (entry) => fs.lstatSync(entry, { bigint: true, throwIfNoEntry: false }));
}

export function readLinkInside(root: string, path: string): string | undefined {
  return atEntry(root, path, (entry) => (fs.lstatSync(entry).isSymbolicLink() ? fs.readlinkSync(entry) : undefined));
}

/** The names in a folder; none if there is no such folder. */
export function listInside(root: string, path: string): string[] {
  return unlessAbsent(() => inFolder(root, path, false, (folder) => fs.readdirSync(folder))) ?? [];
}

export function makeFolderInside(root: string, path: string): void {
  inFolder(root, path, true, () => {});
}

/** Removes a file, a link, or a folder with all that it holds. */
export function removeInside(root: string, path: string): void {
  atEntry(root, path, removeEntry);
}

export function removeIfEmptyInside(root: string, path: string): void {
  if (listInside(root, path).length === 0) atEntry(root, path, fs.rmdirSync);
}

/** `destination` is a new name in the same folder, or a trusted absolute path. */
export function renameInside(root: string, path: string, destination: string): void {
  atEntry(root, path, (entry) => fs.renameSync(entry, resolve(dirname(entry), destination)));
}

function replace(root: string, path: string, create: (draft: string) => void): void {
  const name = nameOf(path);
  inFolder(root, dirname(normalize(path)), true, (folder) => {
    const draft = join(folder, `.crewline-${randomBytes(6).toString("hex")}`);
    const entry = join(folder, name);
    try {
      create(draft);
      if (fs.lstatSync(entry, { throwIfNoEntry: false })?.isDirectory()) removeEntry(entry);
      fs.renameSync(draft, entry);
    } catch (error) {
      fs.rmSync(draft, { force: true });
      throw error;
    }
  });
}

function removeEntry(entry: string): void {
  if (!fs.lstatSync(entry).isDirectory()) {
    fs.unlinkSync(entry);
    return;
  }
  withOpenFolder(entry, O_NOFOLLOW, (folder) => {
    for (const name of fs.readdirSync(folder)) removeEntry(join(folder, name));
  });
  fs.rmdirSync(entry);
}

function atEntry<Result>(root: string, path: string, use: (entry: string) => Result): Result | undefined {
  const name = nameOf(path);
  return unlessAbsent(() => inFolder(root, dirname(normalize(path)), false, (folder) => use(join(folder, name))));
}

function inFolder<Result>(root: string, path: string, create: boolean, use: (folder: string) => Result): Result {
  const descend = (folder: string, [name, ...rest]: string[]): Result => {
    if (name === undefined) return use(folder);
    const next = join(folder, name);
    if (create) makeFolder(next);
    return withOpenFolder(next, O_NOFOLLOW, (opened) => descend(opened, rest));
  };
  return withOpenFolder(root, 0, (opened) => descend(opened, segmentsOf(path)));
}

function makeFolder(entry: string): void {
  const stats = fs.lstatSync(entry, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return;
  if (stats) fs.unlinkSync(entry);
  fs.mkdirSync(entry);
}

/** Node has no `openat`. On Linux a descriptor's path does the same job, so swapping a folder midway gains nothing. */
function withOpenFolder<Result>(path: string, flags: number, use: (folder: string) => Result): Result {
  const descriptor = fs.openSync(path, O_RDONLY | O_DIRECTORY | flags);
  try {
    return use(process.platform === "linux" ? `/proc/self/fd/${descriptor}` : path);
  } finally {
    fs.closeSync(descriptor);
  }
}

function unlessAbsent<Result>(operation: () => Result): Result | undefined {
  try {
    return operation();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

function nameOf(path: string): string {
  const name = segmentsOf(path).at(-1);
  if (name === undefined) throw new UserError(`${JSON.stringify(path)} names no file.`);
  return name;
}

function segmentsOf(path: string): string[] {
  const segments = normalize(path).split("/");
  if (isAbsolute(path) || segments.includes("..")) throw new UserError(`${JSON.stringify(path)} leaves its folder.`);
  return segments.filter((segment) => segment !== "" && segment !== ".");
}
