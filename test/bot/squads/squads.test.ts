import { expect, test } from "vitest";
import { threadPath } from "../../support/operator.ts";
import { agents, given, link, newThread, startDrivenBot } from "../driven-bot.ts";

const squads = {
  web: {
    leader: "lead",
    members: [{ name: "dev", role: "builds" }, "qa", "docs", "alice"],
    instructions: "Ship small.",
  },
  inner: { leader: "docs", members: ["qa"] },
};
const config = {
  agents: agents("lead backup dev qa docs", {
    lead: { fallback: "backup" },
    dev: { description: "Writes code", skills: ["builtin:issue-to-pr"] },
  }),
  people: { alice: { github: "alice" } },
  squads,
};
const bot = await startDrivenBot(config);
const host = await bot.connect();

async function delegate(text: string) {
  const thread = newThread();
  await bot.send(thread, "web: go");
  await host.answer(thread, "lead", text);
  return thread;
}

test("only the leader is woken, with the roster and instructions; a plain run gets no briefing", async () => {
  const thread = newThread();
  await bot.send(thread, "web: go");
  expect(await bot.unfinished(thread)).toEqual(["lead as leader"]);
  const { squad } = await host.answer(thread, "lead", "Nothing to hand out.");
  expect(squad).toMatchObject({ name: "web", instructions: "Ship small." });
  expect(squad!.roster[0]).toEqual({
    name: "dev",
    kind: "agent",
    role: "builds",
    description: "Writes code",
    skills: ["issue-to-pr"],
    link: link("dev"),
  });
  expect(squad!.roster[3]).toMatchObject({ kind: "person", link: link("alice", "member") });
  await bot.send(thread, "lead: just you");
  expect(await host.take(thread, "lead")).toMatchObject({ role: "worker" });
});

test.each([
  ["plain text", "It is fixed.", "It is fixed."],
  ["text that names a person", `Fixed, ${link("alice", "member")}.`, `Fixed, ${link("alice", "member")}.`],
  ["a link to the leader", `${link("lead")} fixed`, `${link("lead")} fixed`],
  ["no text", "", "`dev` ended with no answer."],
])("a member who ends with %s wakes its leader once", async (_what, text, report) => {
  const thread = await delegate("@dev please fix the parser");
  await host.answer(thread, "dev", text);
  const woken = await host.answer(thread, "lead", "Good.");
  expect([woken.role, given(woken)]).toEqual(["leader", [report]]);
  expect(await bot.unfinished(thread)).toEqual([]);
});

test("three members who finish one by one wake the leader once, with all three reports", async () => {
  const thread = await delegate(`${link("dev")} ${link("qa")} ${link("docs")} go`);
  await host.answer(thread, "qa", "Q");
  await host.answer(thread, "dev", "D");
  expect(await bot.unfinished(thread)).toEqual(["docs"]);
  await host.answer(thread, "docs", "W");
  expect(given(await host.answer(thread, "lead", "All done."))).toEqual(["Q", "D", "W"]);
  expect(await bot.runs(thread)).toHaveLength(5);
});

test("members who finish at the same moment wake the leader once", async () => {
  const thread = await delegate(`${link("dev")} ${link("qa")} ${link("docs")} go`);
  const runs = [await host.take(thread, "dev"), await host.take(thread, "qa"), await host.take(thread, "docs")];
  await Promise.all(runs.map((run) => host.finish(run, run.agent.name)));
  expect(given(await host.take(thread, "lead")).sort()).toEqual(["dev", "docs", "qa"]);
});

test("a member's failure wakes the leader at once, but a retry does not", async () => {
  const thread = await delegate(`${link("dev")} ${link("qa")} ${link("docs")} go`);
  await host.answer(thread, "docs", "W");
  await host.fail(await host.take(thread, "dev"), "stalled");
  expect(await bot.unfinished(thread)).toEqual(["qa", "dev"]);
  await host.fail(await host.take(thread, "dev"), "login", { message: "Log in again." });
  expect(given(await host.answer(thread, "lead", "Noted."))).toEqual([
    "W",
    "`dev` failed after 2 attempts: Log in again.",
  ]);
  await host.answer(thread, "qa", "Q");
  expect(given(await host.take(thread, "lead"))).toEqual(["Q"]);
});

test("an interim comment or a mention of the squad wakes the leader at once, and the report still follows", async () => {
  const thread = await delegate(`${link("dev")} ${link("qa")} ${link("docs")} go`);
  const dev = await host.take(thread, "dev");
  await host.api(dev, "POST", "/api/comments", { body: "Which database?" });
  expect(given(await host.answer(thread, "lead", "Noted."))).toEqual(["Which database?"]);
  await host.answer(thread, "qa", `${link("web", "squad")} urgent`);
  expect(given(await host.answer(thread, "lead", "Seen."))).toEqual([`${link("web", "squad")} urgent`]);
  await host.finish(dev, "D");
  await host.answer(thread, "docs", "W");
  expect(given(await host.take(thread, "lead"))).toEqual(["D", "W"]);
});

test("work handed on to another member comes back when that one ends", async () => {
  const thread = await delegate(`${link("dev")} go`);
  await host.answer(thread, "dev", `${link("qa")} test my branch`);
  expect(await bot.unfinished(thread)).toEqual(["qa"]);
  await host.answer(thread, "qa", "Q");
  expect(given(await host.take(thread, "lead"))).toEqual(["Q"]);
});

test("a squad inside a squad reports upwards in turn", async () => {
  const thread = await delegate(`${link("inner", "squad")} go`);
  await host.answer(thread, "docs", `${link("qa")} go`);
  await host.answer(thread, "qa", "Q");
  expect(await bot.unfinished(thread)).toEqual(["docs as leader"]);
  await host.answer(thread, "docs", "Inner is done.");
  expect(given(await host.take(thread, "lead"))).toEqual(["Inner is done."]);
});

test("a cancelled or stopped member does not leave the leader waiting", async () => {
  const thread = await delegate(`${link("dev")} ${link("qa")} ${link("docs")} go`);
  await host.answer(thread, "qa", "Q");
  await bot.api("POST", `/api/runs/${(await host.take(thread, "dev")).run}/cancel`);
  await bot.send(thread, "stop docs");
  expect(given(await host.take(thread, "lead"))).toEqual([
    "Q",
    "The run of `dev` was cancelled. The operator cancelled it.",
  ]);
});

test("stop drops the reports that were waiting", async () => {
  const thread = await delegate(`${link("dev")} ${link("qa")} go`);
  await host.answer(thread, "qa", "Q");
  await bot.send(thread, "stop");
  expect(await bot.unfinished(thread)).toEqual([]);
});

test("on a squad's thread, an agent's comment wakes the leader unless it names someone else or is the leader's", async () => {
  const { ref } = await bot.api("POST", "/api/issues", { title: "Work", assign: "web" });
  await host.answer(ref, "lead", "Looking.");
  await bot.send(ref, "dev, docs: a question");
  await host.answer(ref, "dev", `${link("alice", "member")} knows`);
  expect(await bot.unfinished(ref)).toEqual(["docs"]);
  await host.answer(ref, "docs", "An answer.");
  expect(await bot.unfinished(ref)).toEqual(["lead as leader"]);
});

test("a leader records its activity, or has it inferred; no_action posts nothing; a worker cannot record", async () => {
  const thread = await delegate(`${link("dev")} go`);
  const dev = await host.take(thread, "dev");
  await expect(host.api(dev, "POST", "/api/squad/activity", { outcome: "action" })).rejects.toThrow(
    "Only a squad leader",
  );
  await host.finish(dev, "D");
  const lead = await host.take(thread, "lead");
  await host.api(lead, "POST", "/api/squad/activity", { outcome: "no_action", reason: "dev has answered" });
  await host.finish(lead, "Nothing more to do.");
  expect((await bot.said(thread)).at(-1)).toBe("dev: D");
  expect((await bot.runs(thread)).map(({ activity }) => activity?.outcome)).toEqual(["no_action", undefined, "action"]);
});

test("a failing leader's fallback leads for the rest of the request, and no longer", async () => {
  const thread = newThread();
  await bot.send(thread, "web: go");
  await host.fail(await host.take(thread, "lead"), "login", { message: "Log in again." });
  const standIn = await host.answer(thread, "backup", "@dev go");
  expect([standIn.role, standIn.squad?.name, given(standIn)]).toEqual(["leader", "web", ["web: go"]]);
  expect((await bot.said(thread))[1]).toBe("Crewline: `lead` failed: Log in again.\n\n`backup` takes over.");
  await host.answer(thread, "dev", "D");
  await host.answer(thread, "backup", "Done.");
  await bot.send(thread, "web: more");
  expect(await bot.unfinished(thread)).toEqual(["lead as leader"]);
});

test("teammates learn of each other's pushed branches and active runs", async () => {
  const thread = await delegate(`${link("dev")} go`);
  const dev = await host.take(thread, "dev");
  await host.call("run.pushed", { run: dev.run, repo: "https://example.com/shop", branch: "crewline/dev/x" });
  await bot.send(thread, "qa: test it");
  expect(await host.take(thread, "qa")).toMatchObject({
    branches: [{ agent: "dev", branch: "crewline/dev/x" }],
    activeAgents: ["dev"],
  });
});

test("a run whose squad has another leader by its claim is a plain run", async () => {
  const thread = newThread();
  await bot.send(thread, "web: go");
  bot.reconfigure({ ...config, squads: { ...squads, web: { leader: "qa" } } });
  const run = await host.take(thread, "lead");
  expect([run.role, run.squad, (await bot.runs(thread))[0]!.role]).toEqual(["worker", undefined, "worker"]);
  expect(await bot.api("GET", threadPath(thread, "/why"))).toHaveLength(1);
});

test("a leader that records a failure and says nothing has its reason posted", async () => {
  bot.reconfigure(config);
  const thread = newThread();
  await bot.send(thread, "web: go");
  const lead = await host.take(thread, "lead");
  await host.api(lead, "POST", "/api/squad/activity", { outcome: "failed", reason: "Nobody fits." });
  await host.finish(lead, "");
  expect((await bot.said(thread)).slice(1)).toEqual(["Crewline: `lead` could not do this. Nobody fits."]);
});
