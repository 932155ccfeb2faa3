import { expect, test } from "vitest";
import { parseConfig } from "../../../core/config/load.ts";
import type { Claim } from "../../../core/protocol/claim.ts";
import { agents, given, link, newThread, startDrivenBot } from "../driven-bot.ts";

const config = (budgets = {}, daily_budget = "$1") => ({
  agents: agents("dev qa thrifty", {
    thrifty: { provider: "codex", daily_budget, price: { input: 2, output: 10, cache_read: 0.5 } },
  }),
  projects: { shop: { sources: ["local"] } },
  budgets,
});
const bot = await startDrivenBot(config());
const host = await bot.connect();

async function spend(run: Claim, usage: object, reply = "Done.") {
  await host.call("run.events", {
    run: run.run,
    from: 1,
    events: [{ type: "usage", usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, ...usage } }],
  });
  await host.finish(run, reply);
}

test("a spent daily budget defers the agent's next run with one notice, holds up no other, and ends when it is raised", async () => {
  const [thread, other] = [newThread(), newThread()];
  await bot.send(thread, "thrifty: one");
  await spend(await host.take(thread, "thrifty"), { input: 100_000, output: 50_000, cacheRead: 600_000 });
  await bot.send(thread, "two", { priority: "urgent" });
  await bot.send(other, "dev: free");
  await host.answer(other, "dev", "Done.");
  expect(await bot.runs(thread)).toMatchObject([{ state: "deferred" }, { usage: { costUsd: 1 } }]);
  await expect
    .poll(async () => (await bot.said(thread)).at(-1))
    .toContain("`thrifty` cannot start yet. Its daily budget of $1 is spent");
  expect((await bot.send(thread, "three")).targets).toMatchObject([{ outcome: "deferred" }]);

  bot.reconfigure(config({}, "$2"));
  expect(given(await host.answer(thread, "thrifty", "Done."))).toEqual(["two", "three"]);
  expect((await bot.said(thread)).filter((line) => line.includes("budget"))).toHaveLength(1);
});

test("a request's budget counts through hand-offs, and a person's comment renews it", async () => {
  bot.reconfigure(config({ per_request: "10k tokens" }));
  const thread = newThread();
  await bot.send(thread, "dev: go");
  await spend(await host.take(thread, "dev"), { input: 6000, costUsd: 0.25 }, link("qa"));
  await spend(await host.take(thread, "qa"), { output: 4000, costUsd: 0.5 }, link("dev"));
  expect(await host.claim()).toEqual([]);
  await expect
    .poll(async () => (await bot.said(thread)).at(-1))
    .toContain("This request's budget of 10,000 tokens is spent");
  await bot.send(thread, "@here carry on");
  expect(given(await host.answer(thread, "dev", "Done."))).toEqual([link("dev")]);
});

test("usage adds up by agent, project, person and day", async () => {
  const by = (group: string) => bot.api("GET", `/api/usage?by=${group}`);
  expect(await by("agent")).toMatchObject([
    { name: "thrifty", runs: 2, input: 100_000, costUsd: 1 },
    { name: "qa", runs: 1, costUsd: 0.5 },
    { name: "dev", runs: 3, costUsd: 0.25 },
  ]);
  const total = { runs: 6, input: 106_000, output: 54_000, cacheRead: 600_000, cacheWrite: 0, costUsd: 1.75 };
  expect([await by("project"), await by("person")]).toEqual([
    [{ name: "shop", ...total }],
    [{ name: "operator", ...total }],
  ]);
  expect((await by("day")).at(-1).name).toMatch(/^\d{4}-\d\d-\d\d$/);
});

test("a pause holds all claims until resume, across a restart; so does the workspace's spent budget", async () => {
  const thread = newThread();
  await bot.api("POST", "/api/pause");
  await bot.send(thread, "dev: go");
  await bot.restart();
  await host.reconnect();
  expect([await host.claim(), (await bot.runs(thread))[0]!.waiting]).toEqual([
    [],
    expect.stringContaining("crewline resume"),
  ]);
  await bot.api("POST", "/api/resume");
  await host.answer(thread, "dev", "Done.");

  bot.reconfigure(config({ per_day: "$0" }));
  await bot.send(thread, "more");
  expect([await host.claim(), (await bot.runs(thread))[0]!.waiting]).toEqual([
    [],
    expect.stringContaining("The workspace's daily budget"),
  ]);
});

test.each([
  [
    "budgets: { per_day: $5 }\nagents: { a: { provider: codex } }",
    /agents\.a is under a budget in dollars.*Give its price/,
  ],
  ["agents: { a: { provider: command, command: [x], daily_budget: 1M tokens } }", /reports no usage/],
  ["budgets: { per_day: 5 }\nagents: { a: { provider: claude } }", /per_day must be dollars or tokens/],
  ['budgets: { per_day: "$1,50" }\nagents: { a: { provider: claude } }', /per_day must be dollars or tokens/],
])("a budget that cannot be counted is a configuration error (%#)", (text, error) => {
  expect(() => parseConfig(text)).toThrow(error);
});

test("amounts are read as people write them", () => {
  const { budgets } = parseConfig(
    'budgets: { per_day: "$ 1,200.50", per_request: 2.5M Tokens }\nagents: { a: { provider: claude } }',
  );
  expect(budgets).toEqual({
    per_day: { unit: "dollars", amount: 1200.5 },
    per_request: { unit: "tokens", amount: 2_500_000 },
  });
});
