import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { starterText } from "../../../cli/first-run/starter.ts";
import { configJsonSchema, visit } from "../../../cli/json-schema.ts";
import { parseConfig } from "../../../core/config/load.ts";
import { PACKAGE_ROOT } from "../../../core/package.ts";

const docs = readdirSync(join(PACKAGE_ROOT, "docs"), { recursive: true, encoding: "utf8" }).map(
  (name) => `docs/${name}`,
);
const pages = ["README.md", ...docs].filter((page) => page.endsWith(".md") && existsSync(join(PACKAGE_ROOT, page)));

/** An example of another file starts with a comment that names it, such as `# daemon.yaml`. */
const OTHER_FILE = /^#.*\b(?!crewline\.)\w+\.ya?ml\b/;

const examples = pages.flatMap((page) => {
  const text = readFileSync(join(PACKAGE_ROOT, page), "utf8");
  return [...text.matchAll(/^( *)```ya?ml\n(.*?)^\1```/gms)]
    .map(({ 1: margin, 2: block, index }) => ({
      where: `${page}:${text.slice(0, index).split("\n").length}`,
      yaml: block!.replace(new RegExp(`^${margin}`, "gm"), ""),
    }))
    .filter(({ yaml }) => !OTHER_FILE.test(yaml));
});

const schema = configJsonSchema();
const fitsSchema = new Ajv({ allowUnionTypes: true, validateFormats: false }).compile(schema);

test("the docs have examples", () => {
  expect(examples.length).toBeGreaterThan(5);
});

// An example about another section may leave out the agents.
test.each(examples)("the example at $where passes the check", ({ yaml }) => {
  const agents = "agents" in parse(yaml) ? "" : "agents: { coder: { provider: claude } }";
  expect(() => parseConfig(yaml + agents)).not.toThrow();
  fitsSchema(parse(yaml + agents, { merge: true }));
  expect(fitsSchema.errors).toBeNull();
});

test.each([
  "agents: { coder: { provider: clod } }",
  "agents: { coder: { provider: claude, skils: [] } }",
  "agents: { coder: { provider: claude, sandbox: { reed: [/opt] } } }",
  "{ agents: {}, connectors: { github: {} } }",
])("the JSON Schema refuses %s", (yaml) => {
  expect(fitsSchema(parse(yaml))).toBe(false);
});

test("the docs explain every key, in its own row or in that of a key above it", () => {
  const meanings = new Map<string, string | undefined>();
  visit(schema, "", (node, path, isKey) => isKey && meanings.set(path, node.description));
  const isExplained = (path: string) =>
    meanings.get(path) ||
    [...meanings].some(
      ([above, meaning]) => path.startsWith(`${above}.`) && meaning?.match(`\\b${path.split(".").at(-1)}\\b`),
    );
  // An agent's own MCP servers have the keys of the workspace's.
  const paths = [...meanings.keys()].filter((path) => !path.startsWith("agents.NAME.mcp."));
  expect(paths.length).toBeGreaterThan(100);
  expect(paths.filter((path) => !isExplained(path))).toEqual([]);
});

test("so does the starter file, with and without agent CLIs", () => {
  expect(Object.keys(parseConfig(starterText([])).agents)).toEqual(["lead", "files", "history"]);
  expect(parseConfig(starterText(["claude", "codex"])).agents.codex).toMatchObject({
    provider: "codex",
    sandbox: true,
  });
});
