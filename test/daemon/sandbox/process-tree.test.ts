import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { commandLinesWith, hasBubblewrap, startHost } from "../workdirs/workspace-host.ts";

/** A `sleep` with a length of its own, by which its processes are counted. */
function sleeper() {
  const seconds = `120.${randomInt(1e9)}`;
  return { seconds, command: `sleep ${seconds}`, count: () => commandLinesWith(`sleep\0${seconds}`).length };
}

describe.each([true, false])("with sandbox: %s", (config) => {
  const it = test.skipIf(process.platform !== "linux" || (config && !hasBubblewrap));
  const open = async () => (await (await startHost()).begin({ agent: { sandbox: config } })).sandbox;

  it("killing ends children that ignore SIGTERM, left the session or dropped their variables", async () => {
    const { command, count } = sleeper();
    const script = `trap "" TERM; (setsid ${command} &); (env -i ${command} &); env -i setsid ${command} & ${command}`;
    const child = await (await open()).launch(["sh", "-c", script]);
    await expect.poll(count).toBe(4);
    await child.kill();
    expect(count()).toBe(0);
  });

  it("a program gets to handle SIGTERM first", async () => {
    const { command, count } = sleeper();
    const child = await (await open()).launch(["sh", "-c", `trap "echo saved; exit" TERM; ${command} & wait`]);
    await expect.poll(count).toBe(1);
    await child.kill();
    expect(await text(child.stdout)).toBe("saved\n");
  });

  it("background commands end with the program", async () => {
    const { command, count } = sleeper();
    const child = await (await open()).launch(["sh", "-c", `(setsid ${command} &); read line`]);
    await expect.poll(count).toBe(1);
    child.stdin.end("\n");
    await expect.poll(count).toBe(0);
  });

  it("a child started since it was idle is a leftover, and counts towards its memory", async () => {
    const sandbox = await open();
    const hog = "globalThis.kept = Buffer.alloc(1e8, 1); console.log(); setTimeout(() => {}, 12e4)";
    const child = await sandbox.launch(["sh", "-c", `echo; read line; (setsid node -e '${hog}' &); read line`]);
    await once(child.stdout, "data");
    sandbox.markIdle();
    expect(sandbox.hasLeftovers()).toBe(false);
    expect(sandbox.memoryBytes()).toBeLessThan(2e7);
    child.stdin.write("\n");
    await once(child.stdout, "data");
    expect(sandbox.hasLeftovers()).toBe(true);
    expect(sandbox.memoryBytes()).toBeGreaterThan(1e8);
  });
});

test.skipIf(process.platform !== "linux")("a start ends this home's survivors, and no other process", async () => {
  const [ours, theirs] = [sleeper(), sleeper()];
  const [host, otherHost] = [await startHost(), await startHost()];
  await (await host.begin({ agent: { sandbox: false } })).sandbox.launch(["sleep", ours.seconds]);
  await (await otherHost.begin({ agent: { sandbox: false } })).sandbox.launch(["sleep", theirs.seconds]);
  const bystander = spawn("sleep", [theirs.seconds], { cwd: host.directory });
  onTestFinished(() => void bystander.kill());
  await host.reopen();
  expect([ours.count(), theirs.count()]).toEqual([0, 2]);
});
