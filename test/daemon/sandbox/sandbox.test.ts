import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../../core/package.ts";
import { sandboxProblem } from "../../../daemon/sandbox/bubblewrap.ts";
import { runCommand } from "../../../daemon/sandbox/run-command.ts";
import { scratchFolder, writeFiles } from "../workdirs/scratch.ts";
import { commandLinesWith, hasBubblewrap, startHost } from "../workdirs/workspace-host.ts";

const signal = new AbortController().signal;
const readable = (paths: string[]) => `for file in ${paths.join(" ")}; do cat "$file" 2>/dev/null || :; done`;

describe.skipIf(!hasBubblewrap)("in bubblewrap", () => {
  const CANARIES = [
    "config/.env",
    "config/notes",
    "user/.crewline/admin-token",
    "user/diary",
    "user/.nvm/versions/node/v22/etc/npmrc",
    "user/.cargo/credentials.toml",
    "user/.hermes/.env",
    "user/.hermes/hermes-agent/.env",
  ];
  const canaries = Object.fromEntries(CANARIES.map((path) => [path, `canary ${path}\n`]));

  test.each(["by default", "under a readable folder", "under a writable folder", "through a link"])(
    "secrets, records and other workdirs are out of sight %s",
    async (how) => {
      const tools = { "user/.cargo/bin/tool": "tool\n", "user/.hermes/hermes-agent/venv/bin/hermes": "hermes\n" };
      const host = await startHost({ ...canaries, ...tools, "open/file": "open\n" });
      const alias = join(scratchFolder(), "alias");
      symlinkSync(host.root, alias);
      const base = how === "through a link" ? alias : host.root;
      const sandbox = how === "by default" ? true : { [how.includes("writable") ? "write" : "read"]: [base] };
      const other = await host.begin();
      await other.sh("echo canary > note");
      const run = await host.begin({ agent: { sandbox } });
      const paths = [...CANARIES, "open/file", ...Object.keys(tools)].map((path) => join(base, path));
      const seen = await run.sh(readable([...paths, join(other.path, "note"), "../record.json", "/etc/shadow"]));
      expect(seen).toBe(how === "by default" ? "tool\nhermes" : "open\ntool\nhermes");
    },
  );

  test("only the environment can be written, and not its records", async () => {
    const run = await (await startHost()).begin();
    const { root, home, output, tmp, workdir } = run.environment;
    const before = readFileSync(join(root, "record.json"), "utf8");
    await run.sh(`touch a "$HOME/a" "$TMPDIR/a" ../output/a; echo {} > ../record.json; ! mv ../home ../moved`);
    for (const folder of [workdir, home, output, tmp]) expect(existsSync(join(folder, "a"))).toBe(true);
    expect(readFileSync(join(root, "record.json"), "utf8")).toBe(before);
    expect(
      await run.sh(`for path in /usr /etc ${PACKAGE_ROOT}/package.json; do test ! -w $path; done; node -p 6*7`),
    ).toBe("42");
  });

  test("a secret cannot be uncovered by renaming a folder above it", async () => {
    const host = await startHost();
    const shared = scratchFolder({ "a/b/.env": "canary" });
    host.settings.envPath = join(shared, "a/b/.env");
    const run = await host.begin({ agent: { sandbox: { write: [shared] } } });
    await run.sh(`cd ${shared}; ! mv a z; ! mv a/b a/z; ! mv a/b/.env a/b/z; touch a/b/new`);
    expect(readdirSync(join(shared, "a/b")).sort()).toEqual([".env", "new"]);
  });

  test("a link among readable paths leads to its target alone, as resolv.conf does", async () => {
    const host = await startHost({
      "run/resolve/stub.conf": "nameserver\n",
      "run/resolve/other": "canary",
      "etc/x": "",
    });
    symlinkSync("../run/resolve/stub.conf", join(host.root, "etc/resolv.conf"));
    const read = ["etc", "etc/resolv.conf"].map((path) => join(host.root, path));
    const run = await host.begin({ agent: { sandbox: { read } } });
    expect(await run.sh(readable([read[1]!, join(host.root, "run/resolve/other")]))).toBe("nameserver");
  });

  test.each([
    ["with its package", "srv/crew/src/run.js", "srv/crew"],
    ["in the configuration's folder", "config/run.js", "config"],
  ])("a script given as an argument runs %s", async (_name, script, folder) => {
    const host = await startHost({
      ...canaries,
      [`${folder}/package.json`]: "{}",
      [`${folder}/node_modules/dep/index.js`]: "module.exports = 'loaded'",
      [script]: "console.log(require('dep'))",
    });
    const command = ["node", join(host.root, script), host.settings.envPath];
    const run = await host.begin({ agent: { command } });
    expect(await run.sh(`${command.join(" ")}; ${readable(CANARIES.map((path) => join(host.root, path)))}`)).toBe(
      "loaded",
    );
  });

  test("a program installed under the user's home runs with its dependencies", async () => {
    const { root, workdirs } = await startHost({
      "user/npm/node_modules/cli/main.js": "#!/usr/bin/env node\nconsole.log(require('dep'))",
      "user/npm/node_modules/dep/index.js": "module.exports = 'loaded'",
    });
    chmodSync(join(root, "user/npm/node_modules/cli/main.js"), 0o755);
    mkdirSync(join(root, "user/bin"));
    symlinkSync("../npm/node_modules/cli/main.js", join(root, "user/bin/cli"));
    const env = { PATH: `${root}/user/bin:${process.env.PATH}` };
    const { launch } = workdirs.sandbox({ environment: workdirs.acquire(), agent: { sandbox: true }, env });
    expect((await runCommand(launch, ["cli"], { signal })).stdout).toBe("loaded");
  });

  test("a link that the agent puts in place of its script brings nothing into sight", async () => {
    const host = await startHost(canaries);
    const shared = scratchFolder();
    symlinkSync(join(host.root, "user/diary"), join(shared, "run.js"));
    const run = await host.begin({
      agent: { command: ["node", join(shared, "run.js")], sandbox: { write: [shared] } },
    });
    expect(await run.sh(readable([join(shared, "run.js")]))).toBe("");
  });

  test("a variable reaches the agent and no command line", async () => {
    const { sandbox } = await (await startHost()).begin();
    const secret = `secret-${crypto.randomUUID()}`;
    const child = await sandbox.launch(["sh", "-c", 'read line; printf %s "$KEY"'], { env: { KEY: secret } });
    expect(commandLinesWith(secret)).toEqual([]);
    child.stdin.end("\n");
    expect(await text(child.stdout)).toBe(secret);
  });
});

describe.each([true, false])("with sandbox: %s", (config) => {
  const it = test.skipIf(config && !hasBubblewrap);

  it("output that is read only after the exit is all there", async () => {
    const { sandbox } = await (await startHost()).begin({ agent: { sandbox: config } });
    const child = await sandbox.launch(["sh", "-c", "echo out; echo err >&2; exit 3"]);
    expect(await child.exited).toEqual({ exitCode: 3 });
    await child.kill();
    expect([await text(child.stdout), await text(child.stderr)]).toEqual(["out\n", "err\n"]);
  });

  it("a missing program is named", async () => {
    const { sandbox } = await (await startHost()).begin({ agent: { sandbox: config } });
    await expect(sandbox.launch(["no-such-cli"])).rejects.toMatchObject({
      failure: { kind: "missing", message: expect.stringContaining("`no-such-cli` was not found") },
    });
  });
});

test("a wrapper gets the user's home and the paths, and the agent its private home", async () => {
  const host = await startHost();
  const script = 'echo "$HOME"; printf "%s\\n" "$CREWLINE_SANDBOX"; exec "$@"';
  const run = await host.begin({ agent: { sandbox: { wrapper: ["sh", "-c", script, "wrapper"] } } });
  const [wrapperHome, view, agentHome] = (await run.sh('echo "$HOME"')).split("\n");
  expect([wrapperHome, agentHome]).toEqual([join(host.root, "user"), run.environment.home]);
  expect(JSON.parse(view!).write).toContain(run.environment.workdir);
  expect(JSON.parse(view!).secret).toContain(host.settings.envPath);
});

test("a missing or blocked bubblewrap is reported with the fix, until it is fixed", async () => {
  const bin = scratchFolder();
  expect(await sandboxProblem(bin)).toMatch(/no bubblewrap.*`sandbox: false`/);
  writeFiles(bin, { bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1" });
  chmodSync(join(bin, "bwrap"), 0o755);
  const profile = /AppArmor.*sudo cp (\S+)/.exec((await sandboxProblem(bin))!)![1]!;
  expect(readFileSync(profile, "utf8")).toContain("userns");
  writeFiles(bin, { bwrap: "#!/bin/sh\n" });
  expect(await sandboxProblem(bin)).toBeUndefined();
});
