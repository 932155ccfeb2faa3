import { spawn } from "node:child_process";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { startProgram } from "../../../daemon/providers/program.ts";

test("a program's last output is read even if the daemon was too busy to look for seconds", async () => {
  await nextTurn();
  const { stdin, stdout, stderr } = spawn("sh", ["-c", "echo last words"]);
  const child = { stdin, stdout, stderr, exited: Promise.resolve({ exitCode: 0 }), kill: async () => {} };
  let output = "";
  const { ended } = await startProgram({ launch: async () => child } as any, { command: [] }, (text) => {
    output += text;
  });
  await new Promise((resolve) => process.nextTick(resolve));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);
  await ended;
  expect(output).toBe("last words\n");
});
