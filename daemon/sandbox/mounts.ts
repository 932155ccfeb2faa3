import { lstatSync, readlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ancestorsOf, isWithin, realPathOf } from "./paths.ts";

/** What a sandbox sees. The rule for the nearest folder above a path decides; on one path, the later field wins. */
export interface View {
  /** Out of sight, unless listed as readable or writable itself. */
  private: string[];
  read: string[];
  write: string[];
  /** Read-only, though in a writable folder. */
  guarded: string[];
  /** Out of sight, whatever else is listed. */
  secret: string[];
}

type Access = "read" | "write" | "hidden";
type Rules = Map<string, Access>;

/**
 * Bubblewrap's arguments for a view. Everything is mounted at its real path and the links that lead there are
 * recreated, so that no second name gets around a hidden path. Missing paths are left out.
 */
export function mountArguments(view: View, emptyFile: string): string[] {
  const links = new Map<string, string>();
  const rules: Rules = new Map();
  const hide = (paths: string[]): void => {
    for (const real of paths.map(realPathOf)) if (real) rules.set(real, "hidden");
  };
  const show = (paths: string[], access: Access, alsoWhereWritable = false): void => {
    for (const path of new Set(paths)) {
      const real = followTrustedLinks(path, rules, links);
      if (real && (alsoWhereWritable || accessAt(real, rules) !== "write")) rules.set(real, access);
    }
  };
  hide([...view.private, ...view.secret]);
  show(view.write, "write");
  show(view.read, "read");
  show(view.guarded, "read", true);
  hide(view.secret);

  const mounts = new Map<string, string[]>();
  for (const [path, access] of rules) {
    const above = path === "/" ? "hidden" : accessAt(dirname(path), rules);
    if (access === above) continue;
    mounts.set(path, mount(path, access, emptyFile));
    if (above !== "write") continue;
    // A mount point cannot be renamed. Otherwise the agent could move the path away from its rule.
    for (const folder of ancestorsOf(path)) {
      if (rules.has(folder)) break;
      mounts.set(folder, mount(folder, "write", emptyFile));
    }
  }
  for (const [link, target] of links) {
    if (accessAt(link, rules) === "hidden") mounts.set(link, ["--symlink", target, link]);
  }
  const root = mounts.get("/") ?? [];
  mounts.delete("/");
  const parentsFirst = [...mounts].sort(([a], [b]) => a.length - b.length).flatMap(([, args]) => args);
  return [...root, "--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp", ...parentsFirst];
}

function accessAt(path: string, rules: Rules): Access {
  return rules.get(path) ?? (path === "/" ? "hidden" : accessAt(dirname(path), rules));
}

/** The real path, noting the links on the way. Nothing if one of them lies where the agent can write. */
function followTrustedLinks(path: string, rules: Rules, links: Map<string, string>): string | undefined {
  const real = realPathOf(path);
  if (real === undefined || real === path) return real;
  let current = "/";
  for (const name of path.split("/")) {
    const next = join(current, name);
    if (!lstatSync(next).isSymbolicLink()) {
      current = next;
      continue;
    }
    if (accessAt(current, rules) === "write" || isWithin(next, "/proc")) return undefined;
    const target = readlinkSync(next);
    const followed = followTrustedLinks(resolve(current, target), rules, links);
    if (followed === undefined) return undefined;
    links.set(next, target);
    current = followed;
  }
  return current;
}

function mount(path: string, access: Access, emptyFile: string): string[] {
  if (access !== "hidden") return [access === "write" ? "--bind" : "--ro-bind", path, path];
  return lstatSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", emptyFile, path];
}
