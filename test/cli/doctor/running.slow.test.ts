import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createWorkspace } from "../../support/workspace.ts";

test("doctor asks a running bot about its database and its hosts, and a build host about its token", async () => {
  const workspace = await createWorkspace({
    database: "embedded",
    config: { agents: { coder: { provider: "codex" } } },
    programs: { codex: "/bin/false" },
    daemon: { name: "builder" },
  });
  rmSync(join(workspace.bin, "bwrap"), { force: true });
  const [elsewhere, CREWLINE_HOME] = [join(workspace.root, "elsewhere"), join(workspace.root, "builder")];
  mkdirSync(elsewhere);
  await Promise.all([workspace.serve("bot"), workspace.serve("daemon", { env: { CREWLINE_HOME } })]);
  await expect.poll(() => workspace.api("GET", "/api/hosts")).toHaveLength(1);
  writeFileSync(join(workspace.directory, ".env"), "SLACK_BOT_TOKEN=xoxb-new\n", { mode: 0o600 });
  const onBuildHost = (env: object) => workspace.cli(["doctor"], { cwd: elsewhere, env: { CREWLINE_HOME, ...env } });

  const [beside, accepted, refused] = await Promise.all([
    workspace.cli(["doctor", "--json"]),
    onBuildHost({}),
    onBuildHost({ CREWLINE_DAEMON_TOKEN: "not-the-token" }),
  ]);

  expect(beside.exitCode).toBe(1);
  expect(JSON.parse(beside.stdout)).toEqual({
    ok: false,
    checks: expect.arrayContaining([
      { area: "bot", status: "warning", message: expect.stringContaining(".env has changed since it started") },
      { area: "database", status: "ok", message: "It answers the running bot." },
      { area: "hosts", status: "warning", message: expect.stringMatching(/^builder: no login for codex/) },
      { area: "hosts", status: "failed", message: expect.stringMatching(/^builder: .*no bubblewrap/) },
    ]),
  });
  expect(accepted.stdout).toMatch(/✓ The bot at \S+ accepts this daemon's token/);
  expect(refused.stdout).toMatch(/✗ The bot at \S+ refuses CREWLINE_DAEMON_TOKEN/);
  expect(await workspace.api("GET", "/api/hosts")).toMatchObject([{ name: "builder", online: true }]);

  await workspace.stop();
  await workspace.writeConfig({ agents: { echo: { provider: "command", command: ["cat"], sandbox: false } } });
  const stopped = await workspace.cli(["doctor"]);
  expect(stopped.stdout).toMatch(/✓ The embedded database in \S+ answers, and the schema crewline is up to date/);
  expect(stopped.exitCode).toBe(0);
});
