import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, posix, resolve } from "node:path";
import { UserError } from "../core/errors.ts";
import { PACKAGE_ROOT } from "../core/package.ts";

export interface GitSource {
  kind: "git";
  url: string;
  ref: string;
  /** Relative to the repository; `.` is its root. */
  folder: string;
}

export type SkillSource = GitSource | { kind: "path" | "builtin"; folder: string };

const BUILTIN_FOLDER = join(PACKAGE_ROOT, "skills", "builtin");

/** The page of a skill's folder or of its `SKILL.md`, as a browser gives it. */
const GITHUB_PAGE =
  /^(https:\/\/github\.com\/[^/]+\/[^/]+)\/(?:tree|blob)\/([^/#?]+)([^#?]*?)(?:\/SKILL\.md)?(?:[?#].*)?$/i;

/** Reads `./path`, `builtin:NAME`, `URL#REF:FOLDER`, or the address of a folder's page on GitHub. */
export function parseSkillSource(written: string, baseDirectory: string): SkillSource {
  const source = written.trim();
  if (/^builtin:/i.test(source)) {
    const name = source.slice("builtin:".length).trim().toLowerCase();
    const names = readdirSync(BUILTIN_FOLDER);
    if (!names.includes(name)) throw new UserError(`the built-in skills are ${names.join(", ")}`);
    return { kind: "builtin", folder: join(BUILTIN_FOLDER, name) };
  }
  if (!/^(?:(?:https?|ssh|git|file):\/\/|\w[\w.-]*@[\w.-]+:)/i.test(source)) {
    return { kind: "path", folder: resolve(baseDirectory, source.replace(/^~(?=\/)/, homedir())) };
  }
  const [, url = "", ref, path] =
    GITHUB_PAGE.exec(source)?.map((part) => decodeURIComponent(part)) ?? /^([^#]*)#?([^:]*):?(.*)$/s.exec(source) ?? [];
  if (ref && !/^[\p{L}\p{N}_][^\s~^:?*[\\]*$/u.test(ref)) throw new UserError(`${ref} is not a branch, tag or commit`);
  const folder = posix.normalize(`./${path}`).replace(/\/$/, "");
  if (folder.split("/").includes("..")) throw new UserError(`${path} is outside the repository`);
  return { kind: "git", url, ref: ref || "HEAD", folder };
}
