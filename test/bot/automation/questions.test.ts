import { afterAll, expect, test } from "vitest";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { threadPath } from "../../support/operator.ts";
import { agents, given, link, newThread, startDrivenBot } from "../driven-bot.ts";

const slack = await startLoopbackSlack();
afterAll(() => slack.close());
const config = {
  default_agent: "dev",
  agents: agents("dev qa lead scribe clerk"),
  squads: { web: { leader: "lead", members: ["dev", "qa"] } },
  autopilots: { crew: { agent: "web", instructions: "Look.", report_to: "local:crew" } },
  connectors: { slack: slack.config },
};
const bot = await startDrivenBot(config, { env: slack.env });
const host = await bot.connect();

async function ask(thread: string, agent: string, question: string) {
  const { run } = await host.take(thread, agent);
  await host.call("run.finish", { run, outcome: { state: "completed", text: "", question } });
  return run;
}

/** `dev` and `qa` are asked together; `qa` reports, and `dev` ends with a question. */
async function halfDone(thread: string) {
  await host.answer(thread, "lead", `${link("dev")} build, ${link("qa")} test`);
  await host.answer(thread, "qa", "Tested.");
  return ask(thread, "dev", "Which colour?");
}

test("a question that holds up a leader or a parent expires, and one that holds up nobody does not", async () => {
  bot.reconfigure({ ...config, limits: { question: "1ms" } });
  const [alone, thread] = [newThread(), newThread()];
  await bot.send(alone, "go");
  await ask(alone, "dev", "Which size?");
  await bot.send(thread, "web: go");
  await halfDone(thread);
  const { ref: parent } = await bot.api("POST", "/api/issues", { title: "Epic", assign: "web" });
  await host.answer(parent, "lead", "Split.");
  await ask((await bot.api("POST", "/api/issues", { title: "Part", parent, assign: "dev" })).ref, "dev", "Why?");

  const dropped = expect.stringContaining("The question from `dev` is dropped. Nobody answered it");
  expect(given(await host.answer(thread, "lead", "Left as it is."))).toEqual(["Tested.", dropped]);
  expect(given(await host.answer(parent, "lead", "Left as it is."))).toEqual([dropped]);
  expect(await bot.api("GET", "/api/inbox")).toMatchObject([{ kind: "question", thread: alone }]);
  bot.reconfigure(config);
});

test("cancelling the run that asked drops its question, and wakes its leader", async () => {
  const thread = newThread();
  await bot.send(thread, "web: go");
  const run = await halfDone(thread);
  expect(await bot.api("POST", `/api/runs/${run}/cancel`)).toMatchObject({ state: "completed", waiting: null });
  expect(given(await host.answer(thread, "lead", "Fine."))).toEqual(["Tested.", expect.stringContaining("dropped")]);
});

test("the question of an agent that has been removed takes no comments, and a removed leader is told of", async () => {
  const [thread, led] = [newThread(), newThread()];
  await bot.send(thread, "clerk: go");
  await ask(thread, "clerk", "Which?");
  await bot.send(led, "web: go");
  await host.answer(led, "lead", link("dev"));
  bot.reconfigure({ ...config, agents: agents("dev qa lead scribe", { lead: { allow: ["slack:U0"] } }) });
  expect((await bot.send(thread, "hello")).targets).toMatchObject([{ agent: "dev", outcome: "queued" }]);
  await host.answer(led, "dev", "Built.");
  expect((await bot.said(led)).at(-1)).toContain("`lead` does not take requests from");
  bot.reconfigure(config);
});

test("a squad's reports follow a member's question to where an autopilot reported it", async () => {
  await bot.api("POST", "/api/autopilots/crew/run");
  await halfDone("local:autopilot-crew-1");
  await expect.poll(() => bot.said("local:crew")).toEqual([expect.stringContaining("Which colour?")]);
  await bot.send("local:crew", "status");
  expect((await bot.said("local:crew")).at(-1)).toContain("`dev`: Waiting for an answer");
  await bot.send("local:crew", "Green.");
  await host.answer("local:crew", "dev", "Built.");
  expect(given(await host.answer("local:crew", "lead", "Shipped."))).toEqual(["Tested.", "Built."]);
});

test("a quick create gives one issue, however many questions its agent asks", async () => {
  const thread = newThread();
  const { request } = await bot.send(thread, "@Crewline new: the cart is slow, @scribe");
  const busy = async () => (await bot.api("GET", threadPath(thread, `/watch?request=${request}`))).busy;
  expect(await busy()).toBe(true);
  await ask(thread, "scribe", "Which cart?");
  await expect.poll(busy).toBe(false);
  const { issue } = await bot.api("GET", `/api/quick-creates/${request}`);
  await bot.send(thread, "The mobile one.");
  await ask(thread, "scribe", "Since when?");
  await bot.send(thread, "Monday.");
  const answered = await host.take(thread, "scribe");
  await expect(host.api(answered, "POST", "/api/issues", { title: "Slow" })).rejects.toThrow(`${issue} is it`);
  await host.finish(answered, "Added.");

  await bot.send(thread, "scribe: now file the search bug");
  await host.api(await host.take(thread, "scribe"), "POST", "/api/issues", { title: "Search" });
});

test("deleting the message that asked for an issue makes none, and the next in line goes on", async () => {
  await bot.api("POST", "/api/pause");
  const { thread, commentId } = await slack.mention("new: forget this, @clerk");
  await expect.poll(() => bot.unfinished(thread)).toEqual(["clerk"]);
  const next = await bot.api("POST", "/api/quick-creates", { text: "Keep this", agent: "clerk" });
  await slack.remove(thread, commentId);
  await expect.poll(() => bot.unfinished(next.thread)).toEqual(["clerk"]);
  expect(await bot.unfinished(thread)).toEqual([]);
  expect(await bot.api("GET", "/api/issues?search=forget&state=")).toEqual([]);
});
