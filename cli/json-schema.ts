import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { configSchema } from "../core/config/schema.ts";
import { PACKAGE_ROOT } from "../core/package.ts";

type Schema = z.core.JSONSchema.BaseSchema;

/** The loader takes a key with nothing after it as empty, and an unquoted number or `true` as text. */
const ALSO_TAKES: Record<string, string[]> = { object: ["null"], array: ["null"], string: ["number", "boolean"] };

/** The configuration's shape for editors. It cannot check names or durations, which `crewline check` does. */
export function configJsonSchema(): Schema {
  const schema = z.toJSONSchema(configSchema, { io: "input", target: "draft-7", reused: "inline" });
  const meanings = readMeanings();
  visit(schema, "", (node, path, isKey) => {
    const others = typeof node.type === "string" && path && !node.enum ? ALSO_TAKES[node.type] : undefined;
    if (others) Object.assign(node, { type: [node.type, ...others] });
    if (isKey && meanings.has(path)) node.description = meanings.get(path);
  });
  return { title: "Crewline's configuration", ...schema };
}

/** Gives each part its path, such as `agents.NAME.model`. `isKey` is false for a key's alternatives and items. */
export function visit(
  node: Schema,
  path: string,
  step: (node: Schema, path: string, isKey: boolean) => void,
  isKey = false,
): void {
  const into = (child: unknown, childPath: string, childIsKey = false): void => {
    if (typeof child === "object" && child) visit(child as Schema, childPath, step, childIsKey);
  };
  for (const [key, child] of Object.entries(node.properties ?? {})) into(child, path ? `${path}.${key}` : key, true);
  into(node.additionalProperties, `${path}.NAME`);
  for (const child of [node.items, ...(node.anyOf ?? [])]) into(child, path);
  step(node, path, isKey);
}

/** Each key is explained once: in a table of the docs that is headed "Top-level key" or "Key under `PATH`". */
function readMeanings(): Map<string, string> {
  const docs = join(PACKAGE_ROOT, "docs");
  const pages = readdirSync(docs).filter((name) => name.endsWith(".md"));
  const text = pages.map((name) => readFileSync(join(docs, name), "utf8").replaceAll("\r", "")).join("\n");
  const meanings = new Map<string, string>();
  for (const [, under, rows = ""] of text.matchAll(/^\| (?:Top-level key|Key under `(\S+)`).*\n.*\n((?:\|.*\n)+)/gm)) {
    for (const row of rows.trim().split("\n")) {
      const [keys = "", ...cells] = row.split(/(?<!\\)\|/).slice(1, -1);
      const meaning = (cells.at(-1) ?? "").replace(/\[(.*?)\]\(.*?\)/g, "$1").trim();
      for (const [, key] of keys.matchAll(/`(\S+?)`/g)) meanings.set(under ? `${under}.${key}` : String(key), meaning);
    }
  }
  return meanings;
}
