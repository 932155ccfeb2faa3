import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import which from "which";
import { ancestorsOf, isWithin, realPathOf } from "./paths.ts";

const SCRIPT = /\.(?:[cm]?[jt]s|py|rb|pl|php|sh|bash)$/;

export interface ProgramSearch {
  path: string;
  /** Folders that must not be shown for a program's sake, nor any folder above them. */
  offLimits: string[];
  /** What the agent can write. Programs there are in sight already, and must bring nothing else into sight. */
  writable: string[];
}

export function findProgram(name: string, path: string, cwd: string): string | undefined {
  return which.sync(name.includes("/") ? resolve(cwd, name) : name, { path, nothrow: true }) ?? undefined;
}

/** What must be readable for a program to run: the file, its package, and the same for its interpreter. */
export function programPaths(program: string, search: ProgramSearch): string[] {
  const real = realFileOf(program, search);
  if (!real) return [];
  const interpreter = interpreterOf(real, search.path);
  const realInterpreter = interpreter && realFileOf(interpreter, search);
  return [
    program,
    ...packageOf(real, search),
    ...(realInterpreter ? [interpreter, ...packageOf(realInterpreter, search)] : []),
  ];
}

/** Files that a configured command names: a script with its package, anything else alone. */
export function argumentPaths(args: string[], search: ProgramSearch): string[] {
  return args
    .filter((arg) => isAbsolute(arg) && realFileOf(arg, search))
    .flatMap((file) => (SCRIPT.test(file) ? programPaths(file, search) : [file]));
}

export function searchPathFolders(search: ProgramSearch): string[] {
  const folders = search.path
    .split(":")
    .filter(isAbsolute)
    .map((folder) => resolve(folder));
  return folders.filter((folder) => mayShow(realPathOf(folder) ?? "/", search));
}

function realFileOf(path: string, { writable }: ProgramSearch): string | undefined {
  const real = realPathOf(path);
  if (!real || !statSync(real).isFile()) return undefined;
  const steps = [real, ...ancestorsOf(path).map((folder) => realPathOf(folder) ?? folder)];
  return steps.some((step) => writable.some((folder) => isWithin(step, folder))) ? undefined : real;
}

function packageOf(file: string, search: ProgramSearch): string[] {
  // Dependencies are hoisted, so an installed package needs the outermost node_modules.
  const modules = /^.*?\/node_modules(?=\/)/.exec(file);
  if (modules) return [modules[0]];
  const folder = dirname(file);
  const showable = ancestorsOf(file).filter((ancestor) => mayShow(ancestor, search));
  const root = showable.find((ancestor) =>
    ["package.json", "pyvenv.cfg"].some((name) => existsSync(join(ancestor, name))),
  );
  const libraries = basename(folder) === "bin" ? [join(folder, "../lib")] : [];
  const forNode = ancestorsOf(file).flatMap((above) => [join(above, "node_modules"), join(above, "package.json")]);
  return [...(root ? [root] : showable.slice(0, 1)), ...libraries, ...(SCRIPT.test(file) ? forNode : [])];
}

function mayShow(folder: string, { offLimits }: ProgramSearch): boolean {
  const isTopLevel = ancestorsOf(folder).length < 2;
  return !isTopLevel && ![...offLimits, tmpdir(), "/var/tmp"].some((kept) => isWithin(kept, folder));
}

function interpreterOf(file: string, path: string): string | undefined {
  const head = Buffer.alloc(256);
  const descriptor = openSync(file, "r");
  readSync(descriptor, head);
  closeSync(descriptor);
  const name = /^#!\s*(?:\S*\/env\s+(?:-\S+\s+)*)?([^\s\0]+)/.exec(head.toString())?.[1];
  return name && findProgram(name, path, "/");
}
