import { chmodSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { appendVariables, secureEnvFile } from "../../../cli/env-file.ts";
import { writeStarter } from "../../../cli/first-run/starter.ts";
import { addEntry } from "../../../cli/init/add-entry.ts";
import { peekSettings } from "../../../core/settings.ts";
import { createDirectory } from "./directory.ts";

const modeOf = (path: string) => statSync(path).mode & 0o777;

test("with no answers it uses the CLIs that have a login and the remote, without the remote's password", async () => {
  const directory = createDirectory({
    clis: ["claude", "codex", "pi"],
    remote: "https://me:hunter2@github.com/acme/shop.git",
  });
  const result = await directory.init();

  expect(directory.config()).toMatchObject({
    default_agent: "coder",
    default_project: "shop",
    agents: { coder: { provider: "claude", sandbox: true }, pi: { provider: "pi" } },
    projects: { shop: { repos: ["https://github.com/acme/shop.git"] } },
    budgets: { per_day: { unit: "tokens", amount: 100e6 } },
  });
  expect(result).toMatchObject({ agents: ["coder", "pi"], warnings: [] });
  expect(directory.read("crewline.yaml")).toMatch(/^# yaml-language-server: \$schema=\S+crewline.schema.json\n/);
  expect(modeOf(join(directory.path, ".env"))).toBe(0o600);
  expect(directory.git("status", "--porcelain").split("\n")).toEqual(["?? .gitignore", "?? crewline.yaml"]);
  expect(directory.ranAnAgentCli()).toBe(false);
  expect((await directory.init()).written).toEqual([]);
});

test("flags answer the questions, and a CLI that is missing or has no login is pointed out", async () => {
  const directory = createDirectory({ clis: ["codex"] });
  const { warnings } = await directory.init({ provider: ["codex", "claude"], repo: "Acme/2d.shop", budget: "none" });
  expect(directory.config()).toMatchObject({
    agents: { coder: { provider: "codex" }, claude: { provider: "claude" } },
    projects: { "repo-2d-shop": { repos: ["https://github.com/Acme/2d.shop"] } },
  });
  expect(directory.config().budgets).toEqual({});
  expect(warnings).toEqual([
    expect.stringContaining("codex login"),
    expect.stringContaining("`claude` is not on PATH"),
  ]);
});

test("a wrong answer from a script writes nothing", async () => {
  const directory = createDirectory();
  await expect(directory.init({ provider: ["codex"], budget: "20" })).rejects.toThrow(
    /^agents.coder is under a budget in dollars/,
  );
  await expect(directory.init({ repo: "my shop" })).rejects.toThrow(/Give the repository as a git URL/);
  expect([directory.has("crewline.yaml"), directory.has(".env")]).toEqual([false, false]);
});

test("the starter crew is set aside if nobody has changed it, and added to if someone has", async () => {
  const [fresh, edited] = [createDirectory(), createDirectory({ clis: [] })];
  for (const directory of [fresh, edited]) writeStarter(peekSettings(directory.environment()));
  const starter = fresh.read("crewline.yaml");
  await fresh.init();
  expect(Object.keys(fresh.config().agents)).toEqual(["coder"]);
  expect(fresh.read("crewline.starter.yaml")).toBe(starter);

  edited.write("crewline.yaml", `${edited.read("crewline.yaml")}context: Mine.\n`);
  await edited.init();
  expect(edited.config()).toMatchObject({ context: "Mine.", default_agent: "crew", agents: { lead: {}, coder: {} } });
});

test("a person's file keeps each of its lines, and its lone agent stays the default", async () => {
  const directory = createDirectory();
  const lines = [
    "# Ours",
    "agents:",
    "    bob: {provider: codex}   # fast",
    "",
    "people: {ann: {discord: 1100000000000000001}}",
  ];
  directory.write("crewline.yaml", lines.join("\r\n"));
  await directory.init({ provider: ["claude"], repo: "acme/shop" });
  expect(directory.read("crewline.yaml").split("\r\n")).toEqual(expect.arrayContaining(lines));
  expect(directory.config()).toMatchObject({ default_agent: "bob", agents: { coder: { provider: "claude" } } });
});

test("a broken file, or one named .yml, is left for its owner", async () => {
  const directory = createDirectory();
  directory.write("crewline.yml", "");
  await expect(directory.init()).rejects.toThrow(/Rename it to .yaml/);
  directory.write("crewline.yaml", "agnts: {}\n");
  await expect(directory.init()).rejects.toThrow(/crewline.yaml:1: agnts is not a known key/);
  expect(directory.read("crewline.yaml")).toBe("agnts: {}\n");
});

test.each([
  "",
  "a: 1",
  "x:\nb: 2\n",
  "x: # none yet\nb: 2\n",
  "x: {}\n",
  "x: { k: [1,\n  2] }\n",
  "x:\n  k: |\n    text\n\n# About b\nb: 2\n",
  "x:\n    k:\n    - 1 # one\n    j:\nb: 2",
  "x:\n  y:\n",
  "x: { y: , k: 1 }\n",
  '{ "b": 2, "x": { "k": 1 } }',
  "---\n  b: 2\n  x:\n    k: 1\n",
])("an entry is added to %j, and nothing else changes", (text) => {
  const before = parse(text) ?? {};
  const after = addEntry(text, ["x", "y", "z"], { list: ["a: b"] });
  expect(parse(after)).toEqual({ ...before, x: { ...before.x, y: { z: { list: ["a: b"] } } } });
  expect(addEntry(after, ["x", "y", "z"], "other")).toBe(after);
});

test.each([
  ["no final line break", Buffer.from("OTHER=1")],
  ["a blank value", Buffer.from("OTHER=1\r\nGITHUB_PRIVATE_KEY=\r\n")],
  ["UTF-16", Buffer.from("\uFEFFOTHER=1\r\n", "utf16le")],
])("credentials are added to a .env with %s, which is made private", async (_kind, content) => {
  const directory = createDirectory();
  const path = join(directory.path, ".env");
  directory.write(".env", content);
  chmodSync(path, 0o644);
  await secureEnvFile(directory.environment());
  appendVariables(path, { GITHUB_PRIVATE_KEY: "line one\nline #2" });
  expect(directory.saved()).toEqual({ OTHER: "1", GITHUB_PRIVATE_KEY: "line one\nline #2" });
  expect(modeOf(path)).toBe(0o600);
  expect(directory.read(".gitignore")).toBe("/.env\n");
});

test("no credential goes into a .env that git tracks or will not ignore, or that is a folder", async () => {
  const [tracked, folder] = [createDirectory({ remote: "/srv/shop" }), createDirectory()];
  tracked.write(".env", "PORT=3000\n");
  tracked.git("add", ".env");
  await expect(secureEnvFile(tracked.environment())).rejects.toThrow(/git rm --cached .env/);
  tracked.git("rm", "--cached", "--force", ".env");
  tracked.write(".gitignore", Buffer.from("\uFEFFdist\n", "utf16le"));
  await expect(secureEnvFile(tracked.environment())).rejects.toThrow(/Git does not obey/);
  mkdirSync(join(folder.path, ".env"));
  await expect(secureEnvFile(folder.environment())).rejects.toThrow(/is a folder/);
});

test("another application's database is not taken over", async () => {
  const directory = createDirectory();
  directory.write(".env", "DATABASE_URL=postgres://localhost/shop\n");
  await directory.init();
  expect(peekSettings(directory.environment()).databaseUrl).toBeUndefined();
  expect(directory.read(".env")).toBe("DATABASE_URL=postgres://localhost/shop\n");
});
