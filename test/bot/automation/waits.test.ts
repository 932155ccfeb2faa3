import { randomUUID } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { agents, link, startDrivenBot } from "../driven-bot.ts";

const slack = await startLoopbackSlack();
afterAll(() => slack.close());
const reporter = (agent: string, report_to: string) => ({ agent, instructions: "Look.", report_to });
const config = {
  agents: agents("dev qa lead"),
  squads: { web: { leader: "lead", members: ["dev", "qa"] } },
  autopilots: {
    channel: reporter("dev", "slack:C2"),
    one: reporter("dev", "local:shared"),
    two: reporter("qa", "local:shared"),
    crew: reporter("web", "local:crew"),
    costly: reporter("web", "local:costly"),
  },
  connectors: { slack: slack.config },
};
const bot = await startDrivenBot(config, { env: slack.env });
const host = await bot.connect();

const latest = async (name: string) => (await bot.api("GET", `/api/autopilots/${name}/firings`))[0];
const said = (thread: string) => expect.poll(async () => (await bot.said(thread)).join("\n"));
const answers = async (run: string) => (await host.call("run.attend", { run })).answers;

async function fire(name: string): Promise<string> {
  await bot.api("POST", `/api/autopilots/${name}/run`);
  await expect.poll(async () => (await latest(name)).state).toBe("running");
  return (await latest(name)).thread;
}

async function needApproval(name: string, agent: string) {
  const claim = await host.take(await fire(name), agent);
  const id = randomUUID();
  await host.call("run.approval", { run: claim.run, id, tool: "Bash", input: `rm ${name}`, reason: "it needs it" });
  return { claim, id };
}

test("an autopilot's approval opens its report's thread and is answered there, where the report follows", async () => {
  const { claim, id } = await needApproval("channel", "dev");
  await expect.poll(async () => (await latest("channel")).report).toBeTruthy();
  const { report } = await latest("channel");
  await slack.comment(report, "approve");
  await expect.poll(() => answers(claim.run)).toEqual([{ id, approved: true }]);
  await host.finish(claim, "Cleaned.");
  await expect
    .poll(() => slack.api.state.messages.filter(({ bot_id }) => bot_id).map(({ text }) => text))
    .toEqual(["rm channel", "was given", "Cleaned."].map((text) => expect.stringContaining(text)));
});

test("approvals of autopilots that report to one thread have different numbers", async () => {
  const [one, two] = [await needApproval("one", "dev"), await needApproval("two", "qa")];
  await said("local:shared").toContain("approve 1");
  await said("local:shared").toContain("approve 2");
  await bot.send("local:shared", "approve 2");
  expect([await answers(one.claim.run), await answers(two.claim.run)]).toEqual([[], [{ id: two.id, approved: true }]]);
});

test("a question is announced while other runs go on, and posted after them", async () => {
  const thread = await fire("crew");
  await host.answer(thread, "lead", `${link("dev")} build, ${link("qa")} test`);
  const { run } = await host.take(thread, "dev");
  await host.call("run.finish", { run, outcome: { state: "completed", text: "", question: "Which colour?" } });
  await said("local:crew").toContain("`dev` has a question");
  await host.answer(thread, "qa", "Tested.");
  await said("local:crew").toContain("Which colour?");
  expect(await bot.said("local:crew")).toHaveLength(2);
});

test("a spent budget is told where the report goes, and a comment there lets the work go on", async () => {
  bot.reconfigure({ ...config, budgets: { per_request: "10 tokens" } });
  const thread = await fire("costly");
  const lead = await host.take(thread, "lead");
  const usage = { input: 20, output: 0, cacheRead: 0, cacheWrite: 0 };
  await host.call("run.events", { run: lead.run, from: 1, events: [{ type: "usage", usage }] });
  await host.finish(lead, `${link("dev")} build`);
  expect(await host.claim()).toEqual([]);
  await said("local:costly").toContain("budget of 10 tokens is spent");
  await bot.send("local:costly", "go on");
  await host.take(thread, "dev");
});
