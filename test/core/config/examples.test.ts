import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { starterText } from "../../../cli/first-run/starter.ts";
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

test("the docs have examples", () => {
  expect(examples.length).toBeGreaterThan(5);
});

// An example about another section may leave out the agents.
test.each(examples)("the example at $where passes the check", ({ yaml }) => {
  const agents = "agents" in parse(yaml) ? "" : "agents: { coder: { provider: claude } }";
  expect(() => parseConfig(yaml + agents)).not.toThrow();
});

test("so does the starter file, with and without agent CLIs", () => {
  expect(Object.keys(parseConfig(starterText([])).agents)).toEqual(["lead", "files", "history"]);
  expect(parseConfig(starterText(["claude", "codex"])).agents.codex).toMatchObject({
    provider: "codex",
    sandbox: true,
  });
});
