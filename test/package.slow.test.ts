import { cp, mkdir, mkdtemp, readdir, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { PACKAGE_ROOT } from "../core/package.ts";

const root = await mkdtemp(join(tmpdir(), "crewline-package-"));
const source = join(root, "source");
afterAll(() => rm(root, { recursive: true, force: true }));

/** `npm run` puts this checkout's tools on the PATH, and its own folder in npm's settings. A user has neither. */
const PATH = process.env.PATH!.replace(/[^:]*node_modules\/\.bin:/g, "");
const env = { PATH, npm_config_local_prefix: undefined, NODE_ENV: undefined };

beforeAll(async () => {
  const unwanted = ["node_modules", "dist", ".git", ".env"];
  await cp(PACKAGE_ROOT, source, { recursive: true, filter: (path) => !unwanted.includes(basename(path)) });
  const git = execa({ cwd: source, env: { GIT_CONFIG_GLOBAL: "/dev/null" } });
  await git`git init`;
  await git`git add --all`;
  await git`git -c user.name=A -c user.email=a@example.com commit -m Crewline`;
});

test("the tarball runs the first-run demo and serves the run page", async () => {
  await symlink(join(PACKAGE_ROOT, "node_modules"), join(source, "node_modules"));
  await execa({ cwd: source, env })`npm pack --pack-destination ${root}`;
  const tarball = join(root, (await readdir(root)).find((name) => name.endsWith(".tgz"))!);
  const { stdout: listing } = await execa({ lines: true })`tar -tzf ${tarball}`;
  expect(listing).toEqual(expect.arrayContaining(["package/LICENSE", "package/deploy/crewline-bot.service"]));
  expect(listing.filter((path) => /^package\/(test|bench)\/|\/\.env$/.test(path))).toEqual([]);

  await tryOut(await install("tarball", tarball));
});

test("an install from a git URL runs the first-run demo and serves the run page", async () => {
  await tryOut(await install("git", `git+${pathToFileURL(source)}`));
});

/** Gives the path of the installed command. */
async function install(name: string, spec: string) {
  const prefix = join(root, name, "prefix");
  await execa({
    cwd: root,
    env,
  })`npm install --global --prefix ${prefix} --prefer-offline --no-audit --no-fund ${spec}`;
  return join(prefix, "bin", "crewline");
}

async function tryOut(crewline: string) {
  const [home, cwd] = ["home", "empty"].map((name) => join(dirname(crewline), "../..", name)) as [string, string];
  await Promise.all([mkdir(home), mkdir(cwd)]);
  // Only Node and the system's programs, so that no agent CLI of this machine is found.
  await symlink(process.execPath, join(dirname(crewline), "node"));
  const variables = { HOME: home, PATH: `${dirname(crewline)}:/usr/bin:/bin`, CREWLINE_PORT: "0" };
  const asUser = execa({ cwd, env: variables, extendEnv: false, stdin: "ignore" });

  const started = asUser({ all: true, reject: false })`crewline start`;
  onTestFinished(() => void started.kill("SIGKILL"));
  let output = "";
  for await (const line of started.iterable({ from: "all" })) {
    output += `${line}\n`;
    if (line.includes("Try: crewline send")) break;
  }
  expect(output).toMatch(/The reports are in:.*files: .* holds/s);
  const runs = JSON.parse((await asUser`crewline runs --json`).stdout);
  expect(runs.map(({ state }: any) => state)).toEqual(Array(4).fill("completed"));

  const { stdout: link } = await asUser`crewline open`;
  expect(link).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/page\/#login=\w+$/);
  for (const file of ["", "main.js", "page.css", "icon.svg"])
    expect((await fetch(new URL(file, link))).status).toBe(200);

  started.kill("SIGTERM");
  expect((await started).exitCode).toBe(0);
}
