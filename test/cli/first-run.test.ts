import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { createWorkspace } from "../support/workspace.ts";

test("the first run writes a crew, shows a delegation on the directory, calls no model, and does so only once", async () => {
  const workspace = await createWorkspace({
    database: "embedded",
    env: { CREWLINE_PORT: "0", CREWLINE_ADMIN_TOKEN: undefined, CREWLINE_DAEMON_TOKEN: undefined },
    files: { "a.ts": "a", "b.ts": "b" },
  });
  const git = (...args: string[]) =>
    execa("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", ...args], {
      cwd: workspace.directory,
      env: workspace.env,
    });
  await git("init");
  await git("commit", "--allow-empty", "-m", "Ask `[@claude](mention://agent/claude)");
  const asked = join(workspace.root, "asked");
  await writeFile(join(workspace.bin, "claude"), `#!/bin/sh\n[ "$1" = --version ] || echo "$@" > ${asked}\n`, {
    mode: 0o755,
  });
  const runs = async () =>
    JSON.parse((await workspace.cli(["runs", "--json"], { env: { CREWLINE_PORT: undefined } })).stdout);

  await workspace.start();
  await workspace.bot.waitFor(/Try: crewline send/);
  expect(workspace.bot.output()).toMatch(/The reports are in:.*files: `team` holds 3 files/s);
  expect(workspace.bot.output()).toMatch(/The reports are in:.*history: It has 1 commit/s);
  const written = await readFile(workspace.configPath, "utf8");
  expect(written).toContain("  claude:\n    provider: claude");
  expect((await runs()).map(({ agent, role, state }) => `${agent} ${role} ${state}`).sort()).toEqual([
    "files worker completed",
    "history worker completed",
    "lead leader completed",
    "lead leader completed",
  ]);
  expect(await workspace.bot.stop("SIGINT")).toBe(0);

  await workspace.start();
  expect(await runs()).toHaveLength(4);
  expect(await readFile(workspace.configPath, "utf8")).toBe(written);
  expect(existsSync(asked)).toBe(false);
  expect(await workspace.bot.stop("SIGTERM")).toBe(0);
}, 300_000);
