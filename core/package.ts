import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const codeRoot = dirname(import.meta.dirname);

/** Where `package.json`, `migrations/` and `skills/builtin/` are, for built and unbuilt code alike. */
export const PACKAGE_ROOT: string = basename(codeRoot) === "dist" ? dirname(codeRoot) : codeRoot;

export const VERSION: string = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")).version;
