import { expect, test } from "vitest";
import { agents, given, newThread, startDrivenBot } from "../bot/driven-bot.ts";
import { threadPath } from "../support/operator.ts";

const bot = await startDrivenBot({
  agents: agents("dev qa capped gpu", { capped: { max_concurrent: 1 }, gpu: { labels: ["gpu"] } }),
});
const host = await bot.connect();
const claimed = async (slots?: number) => (await host.claim(slots)).flatMap(given);

test("runs are claimed by priority, then age; a merge keeps its place and the higher priority", async () => {
  const [early, late] = [newThread(), newThread()];
  await bot.send(newThread(), "dev: none", { priority: "none" });
  await bot.send(early, "dev: early", { priority: "low" });
  await bot.send(late, "qa: late", { priority: "HIGH" });
  await bot.send(newThread(), "dev: medium");
  await bot.send(newThread(), "qa: urgent", { priority: "urgent" });
  await bot.send(early, "raised", { priority: "high" });
  await bot.send(late, "not lowered", { priority: "none" });
  expect(await claimed(2)).toEqual(["qa: urgent", "dev: early", "raised"]);
  expect(await claimed()).toEqual(["qa: late", "not lowered", "dev: medium", "dev: none"]);
});

test("changing an issue's priority moves its pending run, down too", async () => {
  const { ref } = await bot.api("POST", "/api/issues", { title: "Work", assign: "dev", priority: "urgent" });
  await bot.send(newThread(), "dev: chat");
  await bot.api("PATCH", threadPath(ref), { priority: "low" });
  expect(await claimed()).toEqual(["dev: chat", "(assignment)"]);
});

test("runs that cannot be claimed say why, and hold up none that can", async () => {
  const [busy, waiting] = [newThread(), newThread()];
  await bot.send(busy, "dev, capped: first");
  const first = await host.claim();
  await bot.send(busy, "dev: behind", { priority: "urgent" });
  await bot.send(waiting, "capped, gpu: blocked", { priority: "urgent" });
  await bot.send(busy, "qa: beside", { priority: "none" });
  expect(await claimed(1)).toEqual(["qa: beside"]);
  expect(await claimed()).toEqual([]);
  expect((await bot.runs(waiting)).map((run) => run.waiting)).toEqual([
    "Waiting for a host with the labels `gpu`.",
    "Waiting: it is at its cap of 1 at a time.",
  ]);

  const nudges = host.nudges;
  for (const run of first) await host.finish(run, "Done.");
  await expect.poll(() => host.nudges).toBeGreaterThan(nudges);
  expect(await claimed()).toEqual(["dev: behind", "capped, gpu: blocked"]);
});

test("a host is told to claim again only when a cap may have cut its claim short", async () => {
  for (const name of ["capped", "dev"]) {
    const own = await startDrivenBot({ agents: agents("dev capped", { capped: { max_concurrent: 1 } }) });
    await own.send(newThread(), `${name}: first`);
    const claimant = await own.connect();
    const nudges = claimant.nudges;
    await claimant.claim();
    await claimant.call("environments.lookup", { ids: [] });
    expect(claimant.nudges - nudges).toBe(name === "capped" ? 1 : 0);
  }
});

test("a claim carries at most 512 KiB but at least one comment, and the rest follow even after a cancel", async () => {
  const thread = newThread();
  for (const [mark, kibibytes] of [
    ["A", 600],
    ["B", 300],
    ["C", 200],
    ["D", 100],
  ] as const)
    await bot.send(thread, `dev: ${mark.repeat(kibibytes * 1024)}`);
  const marks = async () => {
    const run = await host.take(thread, "dev");
    await bot.api("POST", `/api/runs/${run.run}/cancel`);
    return given(run).map((body) => body.at(-1));
  };
  expect([await marks(), await marks(), await marks()]).toEqual([["A"], ["B", "C"], ["D"]]);
  expect(await bot.unfinished(thread)).toEqual([]);
});

test("a fresh session gets the latest 16 KiB of the thread, and is told that there is more", async () => {
  const thread = newThread();
  for (let number = 1; number <= 20; number++) await bot.send(thread, `note: ${number} ${"x".repeat(2000)}`);
  await bot.send(thread, "dev: go");
  const { history, historyCut } = await host.take(thread, "dev");
  expect([history.map(({ body }) => Number(body.split(" ")[1])), historyCut]).toEqual([
    [13, 14, 15, 16, 17, 18, 19, 20],
    true,
  ]);
});
