import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { createWorkspace } from "../support/workspace.ts";
import { agentOf, claimOf, shellAgent } from "./claims.ts";
import { startScriptedBot } from "./scripted-bot.ts";

/** A daemon in a process of its own, with a heap that it dies of if it keeps what it reads. */
async function startDaemonProcess(context: TestContext, daemon = {}, heapMb = 1024) {
  const bot = await startScriptedBot(context);
  const env = { CREWLINE_URL: bot.url, NODE_OPTIONS: `--max-old-space-size=${heapMb} --max-semi-space-size=16` };
  const ws = await createWorkspace({ database: "none", env, daemon });
  const { pid } = await ws.serve("daemon");
  context.onTestFinished(() => ws.close());
  const peakMb = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1024;
  return { bot, peakMb };
}

test.skipIf(process.platform !== "linux")(
  "an agent that prints 1 GB leaves the daemon small",
  { timeout: 600_000 },
  async (context) => {
    const { bot, peakMb } = await startDaemonProcess(context, {}, 128);
    const before = peakMb();
    const command = ["node", join(import.meta.dirname, "../fixtures/flooding-agent.js")];
    const limits = { idleMs: 60_000, toolCallMs: 60_000, runMs: 600_000 };
    const claim = bot.offer(claimOf({ agent: agentOf({ provider: "claude", command, sandbox: false }), limits }));
    await expect.poll(() => bot.called("run.finish").length, { timeout: 580_000, interval: 500 }).toBe(1);
    expect(await bot.outcome(claim)).toEqual({ state: "completed", text: "done" });
    expect(bot.events(claim).some((event) => event.type === "error" && /left out/.test(event.text))).toBe(true);
    // The heap's cap does not cover buffers.
    expect(peakMb() - before).toBeLessThan(250);
  },
);

test("100 runs that stream at once lose no event", async (context) => {
  const { bot } = await startDaemonProcess(context, { slots: 100 });
  const agent = shellAgent("i=0; while [ $i -lt 40 ]; do i=$((i + 1)); echo $i; sleep 0.05; done");
  const claims = Array.from({ length: 100 }, () => claimOf({ agent }));
  const replies = await Promise.all(claims.map((claim) => bot.reply(claim)));
  const expected = Array.from({ length: 40 }, (_, index) => `${index + 1}\n`).join("");
  expect(replies.filter((reply) => reply !== expected.trim()).map((reply) => reply.length)).toEqual([]);
  expect(
    claims
      .map(bot.output)
      .filter((output) => output !== expected)
      .map((output) => output.length),
  ).toEqual([]);
});

test("a reply that no message could hold is a failure, and the link survives", async (context) => {
  const { bot } = await startDaemonProcess(context);
  const outcome = await bot.run(claimOf({ agent: shellAgent("head -c 12000000 /dev/zero") }));
  expect(outcome).toMatchObject({ failure: { message: expect.stringContaining("too large") } });
  expect(bot.called("hello")).toHaveLength(1);
});
