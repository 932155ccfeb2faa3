import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createWorkspace, startWorkspace } from "./support/workspace.ts";

const MIB = 2 ** 20;
/** Input that takes more memory than this ends the process, and input that takes too long ends the test. */
const CAPPED = { NODE_OPTIONS: "--max-old-space-size=256" };

const fill = (piece: string, bytes = MIB - 64) => piece.repeat(bytes / piece.length);
const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");

test("a configuration past a limit is refused within a heap of 256 MB, and a large one is read", async () => {
  const workspace = await createWorkspace({ database: "none", env: CAPPED });
  const check = async (text: string) => {
    writeFileSync(workspace.configPath, text);
    const { exitCode, stderr } = await workspace.cli(["check"]);
    return `${exitCode} ${stderr}`;
  };
  const sharing = `x: &x [${fill("a,", 40_000)}]\nagents:\n${lines(900, (n) => ` a${n}: {provider: claude, args: *x}`)}`;
  expect(await check(fill("#", 2 * MIB))).toMatch(/^1 .*larger than 1 MiB/);
  expect(await check(fill("["))).toMatch(/^1 .*over 100000 YAML tokens/);
  expect(await check(fill("]", 99_000))).toMatch(/^1 .*not valid YAML/);
  expect(await check(sharing)).toMatch(/^1 .*at most 100000 values/);
  expect(await check(`agents:\n${lines(6000, (n) => ` a${n}:\n  provider: claude`)}`)).toBe("0 ");
  rmSync(workspace.configPath);
  symlinkSync("/dev/zero", workspace.configPath);
  expect((await workspace.cli(["check"])).stderr).toContain("it is a device");
});

test("within a heap of 256 MB, requests past a limit are refused, and the largest comments and replies are taken", async () => {
  const script = (code: string) => ({ provider: "command", command: ["node", "-e", code], sandbox: false });
  const agents = {
    long: script(`process.stdout.write("word\\n".repeat(3 * 2 ** 20))`),
    endless: script(`for (;;) try { fs.writeSync(1, "word\\n".repeat(9999)) } catch {}`),
  };
  const workspace = await startWorkspace({ env: CAPPED, config: { agents } });
  const post = async (body: string) => {
    const headers = { authorization: `Bearer ${workspace.env.CREWLINE_ADMIN_TOKEN}` };
    const response = await fetch(`${workspace.url}/api/comments`, { method: "POST", body, headers });
    return `${response.status} ${await response.text()}`;
  };
  expect(await post(JSON.stringify({ thread: "a", body: fill("a\r\n", 23 * MIB) }))).toMatch(/^413 .*at most 1 MiB/);
  for (const piece of ["[", "{},"]) expect(await post(`[${fill(piece, 39 * MIB)}`)).toMatch(/^413 .*over 20000 values/);
  expect(await post(`{"body": "a", "files": [${fill("1,", 30_000)}1]}`)).toMatch(/^400 .{0,2000}$/);

  for (const piece of [">", "- ", "[", "*a "]) await workspace.send("local:deep", fill(piece));

  const outcome = async (agent: string) => {
    await workspace.send(agent, `${agent}: go`);
    await expect.poll(async () => (await workspace.runs(agent))[0]?.endedAt, { timeout: 60_000 }).toBeTruthy();
    return (await workspace.runs(agent))[0];
  };
  expect(await outcome("long")).toMatchObject({ state: "completed" });
  expect((await workspace.thread("long")).comments[1]?.body.length).toBe(15 * MIB - 1);
  expect(await outcome("endless")).toMatchObject({ error: expect.stringContaining("more than 16 MiB") });
});
