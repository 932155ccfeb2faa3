import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { openPair } from "./pair.ts";

const pair = await openPair("command");
afterAll(pair.close);

const node = (script: string, ...args: string[]) =>
  pair.start({ agent: { command: [process.execPath, "-e", script], args } });
const run = async (script: string, prompt = "") => (await node(script)).turn(prompt);

test("gives the prompt on stdin and replies with stdout", async () => {
  const prompt = "  $(touch x) `é` 🙂\n".repeat(20_000);
  const { result, events } = await run("process.stdin.pipe(process.stdout)", prompt);
  expect(result).toEqual({ state: "completed", text: prompt.trimEnd() });
  expect(events.map((event) => event.type === "text" && event.text).join("")).toBe(prompt);
});

test("adds the agent's arguments, unexpanded", async () => {
  const { result } = await (await node("console.log(process.argv[1])", "$HOME; *")).turn("");
  expect(result).toEqual({ state: "completed", text: "$HOME; *" });
});

test("fails on a non-zero exit, with only the end of stderr", async () => {
  const { result } = await run("console.error('noise '.repeat(1e6) + 'the disk is full'); process.exitCode = 3");
  const message = expect.stringMatching(/^The command exited with code 3: … ?(noise ){100,400}the disk is full$/);
  expect(result).toEqual({ state: "failed", failure: { kind: "error", message } });
});

test("finishes when the program does not read its prompt", async () => {
  expect((await run("console.log('hi')", "x".repeat(2 ** 22))).result).toEqual({ state: "completed", text: "hi" });
});

test("finishes when a background child still holds stdout", async () => {
  const { turn, sandbox } = await pair.start({ agent: { command: ["sh", "-c", "sleep 600 & echo done"] } });
  expect((await turn("")).result).toEqual({ state: "completed", text: "done" });
  expect(sandbox.hasLeftovers()).toBe(false);
});

test("stops a program that prints without end", async () => {
  const { result } = await (await pair.start({ agent: { command: ["yes"] } })).turn("");
  expect(result).toMatchObject({ failure: { message: expect.stringContaining("more than 16 MiB") } });
});

test("names a program that is missing", async () => {
  const { result } = await (await pair.start({ agent: { command: ["no-such-program"] } })).turn("");
  expect(result).toMatchObject({ failure: { kind: "missing", message: expect.stringContaining("no-such-program") } });
});

test("reports lines as they come, and ends the turn when closed", async () => {
  const agent = await node("console.log('working'); setInterval(() => {}, 1000)");
  const ended = agent.turn("");
  await expect.poll(() => agent.events).toEqual([{ type: "text", text: "working\n" }]);
  await agent.process.close();
  expect((await ended).result.state).toBe("failed");
});

test("never runs if it is closed before its turn", async () => {
  const agent = await node("fs.writeFileSync('ran', '')");
  await agent.process.close();
  expect((await agent.turn("")).result.state).toBe("failed");
  expect(existsSync(join(pair.cwd, "ran"))).toBe(false);
});
