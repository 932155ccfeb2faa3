import { cp, mkdtemp, readdir, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { PACKAGE_ROOT } from "../core/package.ts";

const root = await mkdtemp(join(tmpdir(), "crewline-package-"));
const source = join(root, "source");
const gitUrl = `git+${pathToFileURL(source)}`;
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
  expect(listing).toContain("package/dist/crewline.schema.json");
  expect(listing.filter((path) => /^package\/(test|bench)\/|\/\.env$/.test(path))).toEqual([]);

  await install("global", "--global", tarball);
  await tryOut(join(root, "global", "bin"));
});

test("an install from a git URL runs the first-run demo and serves the run page", async () => {
  await install("local", gitUrl);
  await tryOut(join(root, "local", "node_modules", ".bin"));
});

test("a global install from a git URL, for which npm fetches no build tools, says what to do instead", async () => {
  await expect(install("refused", "--global", gitUrl)).rejects.toThrow(/npm error npm cannot build a git URL/);
});

function install(prefix: string, ...args: string[]) {
  return execa({
    cwd: root,
    env,
  })`npm install --prefix ${join(root, prefix)} --prefer-offline --no-audit --no-fund ${args}`;
}

async function tryOut(bin: string) {
  const [home, cwd] = await Promise.all([mkdtemp(join(root, "home-")), mkdtemp(join(root, "empty-"))]);
  // Only Node and the system's programs, so that no agent CLI of this machine is found.
  await symlink(process.execPath, join(bin, "node"));
  const variables = { HOME: home, PATH: `${bin}:/usr/bin:/bin`, CREWLINE_PORT: "0" };
  const asUser = execa({ cwd, env: variables, extendEnv: false, stdin: "ignore" });

  const started = asUser({ all: true, reject: false })`crewline start`;
  onTestFinished(() => void started.kill("SIGKILL"));
  let output = "";
  started.all.on("data", (chunk) => {
    output += chunk;
  });
  await expect.poll(() => output, { timeout: 240_000 }).toContain("Try: crewline send");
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
