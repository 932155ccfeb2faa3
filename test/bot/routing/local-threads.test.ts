import { describe, expect, test } from "vitest";
import { threadPath } from "../../support/operator.ts";
import { agents, given, link, newThread, startDrivenBot } from "../driven-bot.ts";

const config = {
  default_agent: "dev",
  agents: agents("dev qa lead private", { private: { allow: ["alice"] }, qa: { description: "Runs the tests" } }),
  squads: { web: { leader: "lead", members: ["dev", "qa"] }, ops: { leader: "lead" } },
  people: { alice: { github: "alice" } },
  limits: { runs_per_request: 5 },
};
const bot = await startDrivenBot(config);
const host = await bot.connect();
const woken = (routed: any) => routed.targets.map((target: any) => `${target.agent} ${target.outcome}`);
const assign = (thread: string, name: string | null) => bot.api("POST", threadPath(thread, "/assign"), { name });

describe("a person's comment", () => {
  test("goes to the default agent, then to whom its author last addressed, unless there is an assignee", async () => {
    const thread = newThread();
    expect(woken(await bot.send(thread, "hello"))).toEqual(["dev queued"]);
    expect(woken(await bot.send(thread, "qa: look"))).toEqual(["qa queued"]);
    expect(woken(await bot.send(thread, "and this"))).toEqual(["qa merged"]);
    expect(woken(await assign(thread, "WEB"))).toEqual(["lead queued"]);
    expect(woken(await bot.send(thread, "and that"))).toEqual(["lead merged"]);
    expect(woken(await bot.send(thread, "dev: only you"))).toEqual(["dev merged"]);
  });

  test("wakes nobody as a note or when it mentions only people, and the reason is kept", async () => {
    const thread = newThread();
    await bot.send(thread, "Note: @qa knows");
    await bot.send(thread, "@alice what do you think?");
    expect(await bot.api("GET", threadPath(thread, "/why"))).toMatchObject([
      { author: "operator", reason: "It is a note.", targets: [] },
      { reason: "It mentions people, and not the bot.", targets: [] },
    ]);
    expect(await bot.runs(thread)).toEqual([]);
  });

  test("as a reply goes to the agent replied to in its role, or to whom the request first woke, or to nobody", async () => {
    const thread = newThread();
    const request = await bot.send(thread, "web, qa: go");
    const aside = await bot.send(thread, "note: just saying");
    await host.answer(thread, "lead", "On it.");
    await host.answer(thread, "qa", "Tested.");
    await bot.send(thread, "dev: something else");
    const leaders = (await bot.thread(thread)).comments.find(({ body }) => body === "On it.")!;
    expect(woken(await bot.send(thread, "why?", { replyTo: aside.id }))).toEqual([]);
    expect(woken(await bot.send(thread, "thanks", { replyTo: leaders.id }))).toEqual(["lead queued"]);
    expect(woken(await bot.send(thread, "also", { replyTo: request.id }))).toEqual(["lead merged"]);
    expect(await bot.unfinished(thread)).toEqual(["dev", "lead as leader"]);
  });

  test("gives a leader one run, briefed for the first squad named", async () => {
    const thread = newThread();
    expect(woken(await bot.send(thread, "lead, ops, web: go"))).toEqual(["lead queued"]);
    expect(await host.take(thread, "lead")).toMatchObject({ role: "leader", squad: { name: "ops" } });
  });

  test("with a mistyped name gets a suggestion and no run", async () => {
    const thread = newThread();
    await bot.send(thread, "laed: go");
    expect((await bot.said(thread))[1]).toBe(
      "Crewline: There is no agent or squad called `laed`. Did you mean `lead`?",
    );
    expect(await bot.runs(thread)).toEqual([]);
  });

  test("is told of a blocked agent, which neither stops the others nor falls through", async () => {
    const thread = newThread();
    expect(woken(await bot.send(thread, "private, qa: go"))).toEqual(["private blocked", "qa queued"]);
    expect(woken(await bot.send(thread, "private: go"))).toEqual(["private blocked"]);
    expect((await bot.said(thread))[1]).toContain("`private` does not take requests from `operator`");
  });

  test("sent again with its key is the same comment", async () => {
    const thread = newThread();
    const sent = await Promise.all([1, 2, 3].map(() => bot.send(thread, "once", { key: "k" })));
    expect(sent).toEqual([sent[0], sent[0], sent[0]]);
    expect(given(await host.take(thread, "dev"))).toEqual(["once"]);
  });

  test("with NUL, half a surrogate pair or SQL in it is stored and delivered", async () => {
    const thread = newThread();
    await bot.send(thread, "\uFEFFqa: a\0b \ud83d '); drop table runs; --\r\n$1");
    expect(given(await host.take(thread, "qa"))).toEqual(["qa: a\uFFFDb \uFFFD '); drop table runs; --\n$1"]);
  });
});

describe("an agent's comment", () => {
  test("wakes those whom it links, never itself, and nobody without a link", async () => {
    const thread = newThread();
    await bot.send(thread, "dev: go");
    await host.answer(thread, "dev", `${link("dev")} ${link("qa")} check, and lead: relax`);
    await host.answer(thread, "qa", "Fine, @dev.");
    expect((await bot.runs(thread)).map(({ agent, state }) => `${agent} ${state}`)).toEqual([
      "qa completed",
      "dev completed",
    ]);
  });

  test("has only its originator's rights", async () => {
    const thread = newThread();
    await bot.send(thread, "dev: go");
    await host.answer(thread, "dev", `${link("private")} do it for me`);
    expect((await bot.said(thread)).at(-1)).toContain("`private` does not take requests from `operator`");
    expect(await bot.unfinished(thread)).toEqual([]);
  });

  test("as the reply is not posted twice and wakes nobody twice", async () => {
    const thread = newThread();
    await bot.send(thread, "dev: go");
    const run = await host.take(thread, "dev");
    await host.api(run, "POST", "/api/comments", { body: `${link("qa")} check` });
    const check = await host.take(thread, "qa");
    await host.api(check, "POST", "/api/comments", { body: "All fine.\n" });
    await host.finish(check, "All fine.");
    await host.finish(run, `I asked ${link("qa")}.`);
    expect(await bot.said(thread)).toHaveLength(4);
    expect(await bot.runs(thread)).toHaveLength(2);
  });

  test("halts a loop at the limit with one notice, until a person comments", async () => {
    const thread = newThread();
    await bot.send(thread, "dev: go");
    for (const [agent, next] of ["dev qa", "qa dev", "dev qa", "qa dev"].map((pair) => pair.split(" ")))
      await host.answer(thread, agent!, link(next!));
    await host.answer(thread, "dev", `${link("qa")} ${link("lead")}`);
    expect(await bot.unfinished(thread)).toEqual([]);
    expect((await bot.said(thread)).filter((line) => line.includes("limit of 5 runs"))).toHaveLength(1);
    await bot.send(thread, "note: thinking");
    expect(await bot.unfinished(thread)).toEqual([]);
    await bot.send(thread, "@alice fyi");
    expect(await bot.unfinished(thread)).toEqual(["qa", "lead"]);
  });
});

describe("commands", () => {
  test("help and status answer at once, with no run", async () => {
    const thread = newThread();
    await bot.send(thread, "help");
    await bot.send(thread, "dev: one");
    await host.take(thread, "dev");
    await bot.send(thread, "dev: two");
    await bot.send(thread, "Status");
    const said = await bot.said(thread);
    expect(said[1]).toContain("- `dev` (default)\n- `qa`: Runs the tests");
    expect(said.at(-1)).toBe("Crewline: - `dev`: Working.\n- `dev`: Waiting for its current run here to end.");
    expect(await bot.runs(thread)).toHaveLength(2);
  });

  test("stop cancels active and pending runs, and a late answer is not posted", async () => {
    const thread = newThread();
    await bot.send(thread, "dev: one");
    const run = await host.take(thread, "dev");
    await bot.send(thread, "dev, qa: two");
    await bot.send(thread, "stop");
    await expect.poll(() => host.cancelled).toContain(run.run);
    await expect(host.api(run, "POST", "/api/comments", { body: "late" })).rejects.toThrow("This run has ended");
    await host.finish(run, "late");
    expect((await bot.runs(thread)).map(({ state }) => state)).toEqual(["cancelled", "cancelled", "cancelled"]);
    expect((await bot.said(thread)).at(-1)).toBe("Crewline: Stopped 3 runs: `dev`, `qa`.");
  });

  test("stop with a name takes what that agent started, and spares the rest", async () => {
    const thread = newThread();
    await bot.send(thread, "dev, lead: go");
    await host.answer(thread, "dev", link("qa"));
    await bot.send(thread, "stop dev");
    expect(await bot.unfinished(thread)).toEqual(["lead"]);
  });

  test("stop with a misspelt name starts nothing", async () => {
    const thread = newThread();
    await bot.send(thread, "stop dve");
    expect([(await bot.said(thread))[1], await bot.runs(thread)]).toEqual([expect.stringContaining("mean `dev`?"), []]);
  });

  test("stop spares what a person added to a run that it reaches in another thread", async () => {
    const [thread, { ref }] = [newThread(), await bot.api("POST", "/api/issues", { title: "Other" })];
    await bot.send(thread, "dev: go");
    await host.api(await host.take(thread, "dev"), "POST", "/api/comments", { thread: ref, body: link("qa") });
    await bot.send(ref, "qa: mine");
    await bot.send(thread, "stop");
    expect(given(await host.answer(ref, "qa", "Done."))).toEqual(["qa: mine"]);
  });

  test("work that is held at the limit is in the inbox, in the status, and in what stop says", async () => {
    const thread = newThread();
    await bot.send(thread, "dev: go");
    for (const agent of ["dev", "qa", "dev", "qa", "dev"])
      await host.answer(thread, agent, link(agent === "dev" ? "qa" : "dev"));
    expect(await bot.api("GET", "/api/inbox")).toContainEqual(expect.objectContaining({ thread, kind: "failure" }));
    await bot.send(thread, "status");
    expect((await bot.said(thread)).at(-1)).toContain("1 held run past the request's limit");
    await bot.send(thread, "stop");
    expect((await bot.said(thread)).at(-1)).toBe("Crewline: Cancelled 1 held run.");
  });

  test("mute leaves only explicit addressing", async () => {
    const thread = newThread();
    await bot.send(thread, "mute");
    expect(woken(await bot.send(thread, "chatter"))).toEqual([]);
    expect(woken(await bot.send(thread, "qa: look"))).toEqual(["qa queued"]);
    await bot.send(thread, "unmute");
    expect(woken(await bot.send(thread, "chatter"))).toEqual(["qa merged"]);
  });

  test("rerun repeats the role and comments in a fresh session and workdir", async () => {
    const thread = newThread();
    await bot.send(thread, "web: go");
    const first = await host.take(thread, "lead");
    await host.call("run.update", { run: first.run, session: "s1" });
    await host.finish(first, "Done.");
    await bot.send(thread, "rerun");
    const again = await host.take(thread, "lead");
    expect([again.role, given(again), again.session, again.environment]).toEqual([
      "leader",
      ["web: go"],
      undefined,
      undefined,
    ]);
  });
});

describe("assignment", () => {
  test("waits in backlog, starts on leaving it, and is not repeated", async () => {
    const { ref } = await bot.api("POST", "/api/issues", { title: "Later" });
    await bot.api("PATCH", threadPath(ref), { state: "backlog" });
    expect(woken(await assign(ref, "dev"))).toEqual(["dev deferred"]);
    await bot.api("PATCH", threadPath(ref), { state: "todo" });
    expect(given(await host.answer(ref, "dev", "Done."))).toEqual(["(assignment)"]);
    await bot.api("PATCH", threadPath(ref), { state: "in_progress" });
    expect(woken(await assign(ref, "dev"))).toEqual([]);
    expect(await bot.runs(ref)).toHaveLength(1);
  });

  test("when replaced or removed cancels the assignee's runs; closing cancels nothing", async () => {
    const { ref } = await bot.api("POST", "/api/issues", { title: "Work", assign: "dev" });
    await host.take(ref, "dev");
    await assign(ref, "qa");
    await bot.api("PATCH", threadPath(ref), { state: "done" });
    expect(await bot.unfinished(ref)).toEqual(["qa"]);
    await assign(ref, null);
    expect(await bot.unfinished(ref)).toEqual([]);
  });

  test("to a person tells them and queues nothing; to an unknown name is refused", async () => {
    const { ref } = await bot.api("POST", "/api/issues", { title: "Work", assign: "alice" });
    expect(await bot.said(ref)).toEqual([`Crewline: ${link("alice", "member")}: \`operator\` assigned this to you.`]);
    expect(await bot.runs(ref)).toEqual([]);
    await expect(assign(ref, "dve")).rejects.toThrow("Did you mean `dev`?");
  });
});

test("with several agents and no default, an unnamed comment is asked whom it is for", async () => {
  bot.reconfigure({ ...config, default_agent: undefined });
  const thread = newThread();
  await bot.send(thread, "hello");
  expect((await bot.said(thread))[1]).toContain("Say who this is for: `dev`, `qa`");
});
