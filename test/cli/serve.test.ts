import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { createWorkspace, startWorkspace, type Workspace } from "../support/workspace.ts";

const config = { agents: { hello: { provider: "command", command: ["sh", "-c", "echo Hello."], sandbox: false } } };

let workspace: Workspace;
beforeAll(async () => {
  workspace = await startWorkspace({ config });
});

/** What is left of stderr without the log's JSON lines. */
function messageOf({ stderr }: { stderr: string }): string {
  return stderr.replace(/^\{.*\n/gm, "");
}

describe.concurrent("one clear message for", () => {
  test("a wrong admin token", async () => {
    const result = await workspace.cli(["send", "hi"], { env: { CREWLINE_ADMIN_TOKEN: "not-the-token" } });
    expect(result.exitCode).toBe(4);
    expect(messageOf(result)).toMatch(/^error: .*refused the admin token.*CREWLINE_ADMIN_TOKEN.*$/);
  });

  test("a wrong daemon token", async () => {
    const env = { CREWLINE_DAEMON_TOKEN: "not-the-token", CREWLINE_HOME: join(workspace.root, "other") };
    const result = await workspace.cli(["daemon"], { env });
    expect(result.exitCode).not.toBe(0);
    expect(messageOf(result)).toMatch(/^error: .*CREWLINE_DAEMON_TOKEN.*$/);
  });

  test("a second start on the same home", async () => {
    const result = await workspace.cli(["start"], { env: { CREWLINE_PORT: "0" } });
    expect(result.exitCode).toBe(1);
    expect(messageOf(result)).toMatch(/^error: Crewline is already running.*CREWLINE_HOME.*$/);
  });

  test("a taken port", async () => {
    const other = await createWorkspace({ config, env: { CREWLINE_PORT: String(workspace.port) } });
    const result = await other.cli(["start"]);
    expect(result.exitCode).toBe(1);
    expect(messageOf(result)).toMatch(new RegExp(`^error: .*${workspace.port}.*CREWLINE_PORT.*$`));
  });

  test("a bot that is not running", async () => {
    const result = await (await createWorkspace({ database: "none" })).cli(["runs"]);
    expect(result.exitCode).toBe(5);
    expect(messageOf(result)).toMatch(/^error: No bot answers at .*crewline start.*$/);
  });
});

test("after all those, the first process is still found and still answers, also with an agent added meanwhile", async () => {
  await workspace.writeConfig({ agents: { ...config.agents, added: config.agents.hello } });
  const result = await workspace.cli(["send", "--wait", "added: hi"], { env: { CREWLINE_PORT: undefined } });
  expect(result).toMatchObject({ exitCode: 0, stdout: "added\n  Hello." });
});
