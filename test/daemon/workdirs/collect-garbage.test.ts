import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { keptEnvironments } from "../../../daemon/workdirs/environments.ts";
import { scratchFolder } from "./scratch.ts";
import { startHost, startHostWithRemote } from "./workspace-host.ts";

const HOUR = 3_600_000;
const inHours = (hours: number) => Date.now() + hours * HOUR;

test.each<[string, object | undefined, number]>([
  ["whose thread is closed", { closedAt: Date.now() }, 24],
  ["that no pair uses", undefined, 72],
  ["whose thread is open", {}, 14 * 24],
])("an environment %s goes when its time is up", async (_name, pair, hours) => {
  const host = await startHost();
  const { id, environment, end } = await host.begin();
  await end();
  host.bot["environments.lookup"] = () => (pair ? [{ id, ...pair }] : []);
  await host.workdirs.collect(inHours(hours - 1));
  expect(existsSync(environment.root)).toBe(true);
  await host.workdirs.collect(inHours(hours + 1));
  expect(existsSync(environment.root)).toBe(false);
  expect(readdirSync(join(host.directory, "trash"))).toEqual([]);
});

test("nothing goes that is in use, is taken during the pass, or could not be looked up", async () => {
  const host = await startHost();
  const [busy, idle] = [await host.begin(), await host.begin()];
  await idle.end();
  host.bot["environments.lookup"] = () => Promise.reject(new Error("The bot is away."));
  await host.workdirs.collect(inHours(1000));
  host.bot["environments.lookup"] = () => host.workdirs.acquire(idle.id) && [];
  await host.workdirs.collect(inHours(1000));
  expect([existsSync(busy.path), existsSync(idle.path)]).toEqual([true, true]);
});

test("unpushed and uncommitted work is kept and listed, with the cache that it borrows from", async () => {
  const { host, project } = await startHostWithRemote();
  host.bot["environments.lookup"] = () => [];
  const scripts = {
    untouched: ":",
    pushed: "git commit -qm pushed --allow-empty",
    untracked: "touch new",
    unpushed: "git commit -qm mine --allow-empty",
    stashed: "echo x > README.md; git stash -q",
    broken: "echo nonsense > .git/HEAD",
  };
  const names = new Map<string, string>();
  for (const [name, script] of Object.entries(scripts)) {
    const run = await host.begin({ project, name });
    await run.sh(script);
    if (name === "pushed") await run.work.push({ cwd: run.path });
    await run.end();
    names.set(run.environment.workdir, name);
  }
  await host.workdirs.collect(inHours(1000));
  const kept = keptEnvironments(host.directory).map(({ workdir, reason }) => [names.get(workdir), reason]);
  expect(Object.fromEntries(kept)).toEqual({
    untracked: "shop has uncommitted changes",
    unpushed: "shop has unpushed commits",
    stashed: "shop has unpushed commits",
    broken: "git cannot read shop",
  });
  expect(readdirSync(join(host.directory, "environments"))).toHaveLength(4);
  expect(readdirSync(join(host.directory, "repos"))).toHaveLength(1);
});

test("build artifacts go first, but not committed ones, nor any behind a link; unused caches go last", async () => {
  const files = { "vendor/node_modules/kept.js": "", ".gitignore": "*" };
  const { host, project } = await startHostWithRemote({ files });
  const outside = scratchFolder({ "node_modules/file": "" });
  const run = await host.begin({ project: { ...project, caches: [".npm"] } });
  await run.sh(
    `mkdir -p node_modules/a web/.next; chmod -w node_modules; ln -s ${outside} link; ln -s ${outside} .turbo`,
  );
  await run.end();
  host.bot["environments.lookup"] = () => [{ id: run.id }];
  const paths = ["node_modules", "web/.next", "vendor/node_modules/kept.js"].map((path) => join(run.path, path));
  const leftAfter = async (hours: number) => {
    await host.workdirs.collect(inHours(hours));
    const caches = ["repos", "caches"].filter((name) => readdirSync(join(host.directory, name)).length > 0);
    return [...paths.filter(existsSync).map((path) => basename(path)), ...caches];
  };
  expect(await leftAfter(11)).toEqual(["node_modules", ".next", "kept.js", "repos", "caches"]);
  expect(await leftAfter(13)).toEqual(["kept.js", "repos", "caches"]);
  expect(await leftAfter(29 * 24)).toEqual(["repos", "caches"]);
  expect(await leftAfter(31 * 24)).toEqual([]);
  expect(existsSync(join(outside, "node_modules/file"))).toBe(true);
});
