import { expect, test } from "vitest";
import { behindBarrier } from "../../../bot/issues/barriers.ts";
import { threadPath } from "../../support/operator.ts";
import { agents, given, link, newThread, startDrivenBot } from "../driven-bot.ts";

const config = {
  agents: agents("lead dev qa reader", { reader: { read_only: true } }),
  squads: { web: { leader: "lead", members: ["dev", "qa"] } },
  limits: { runs_per_request: 6 },
};
const bot = await startDrivenBot(config);
const host = await bot.connect();
const setState = (ref: string, state: string) => bot.api("PATCH", threadPath(ref), { state });
const notices = async (ref: string) => (await bot.said(ref)).filter((line) => line.startsWith("Crewline: "));

/** A squad's issue, whose leader creates these children and ends. */
async function split(...children: ((earlier: string[]) => object)[]) {
  const { ref: parent } = await bot.api("POST", "/api/issues", { title: "Parent", assign: "web" });
  const lead = await host.take(parent, "lead");
  const refs: string[] = [];
  for (const child of children) {
    refs.push(
      (
        await host.api(lead, "POST", "/api/issues", {
          title: `Part ${refs.length + 1}`,
          parent: "current",
          ...child(refs),
        })
      ).ref,
    );
  }
  await host.finish(lead, "Split.");
  return [parent, ...refs] as [string, string, string, string, string];
}

async function work(ref: string, agent: string) {
  const run = await host.take(ref, agent);
  await host.api(run, "PATCH", "/api/threads/current", { state: "done" });
  await host.finish(run, "Done.");
}

test.each([
  ["-:done -:todo", 0],
  ["-:done -:cancelled", 2],
  ["1:done 1:todo 2:done", 0],
  ["1:done 2:backlog -:todo", 1],
  ["1:done 2:done 3:todo -:done", 2],
  ["1:todo -:done", 0],
])("of the children %s, %i lie behind a closed barrier", (children, count) => {
  const parsed = children
    .split(" ")
    .map((child) => child.split(":"))
    .map(([stage, state]) => ({ stage: Number(stage) || null, state: state as any }));
  expect(behindBarrier(parsed)).toHaveLength(count);
});

test("stages: a later one starts in backlog, each barrier gives one notice, and the leader promotes", async () => {
  const [parent, one, two, three] = await split(
    () => ({ stage: 1, assign: "dev" }),
    () => ({ stage: 1, assign: "qa" }),
    () => ({ stage: 2, assign: "dev" }),
  );
  expect((await bot.thread(parent)).children.map(({ state }) => state)).toEqual(["todo", "todo", "backlog"]);
  await work(one, "dev");
  expect(await notices(parent)).toEqual([]);
  await work(two, "qa");
  const lead = await host.take(parent, "lead");
  expect([lead.role, ...given(lead)]).toEqual([
    "leader",
    `Stage 1 is closed.\n\n- Stage 1: 2 done\n- Stage 2: 1 open\n\nNext is stage 2:\n\n- \`${three}\` (\`Part 3\`): backlog`,
  ]);
  expect(await bot.runs(three)).toEqual([]);
  await host.api(lead, "PATCH", threadPath(three), { state: "todo" });
  await host.finish(lead, "Stage 2 is under way.");
  await work(three, "dev");
  expect(given(await host.answer(parent, "lead", "All done."))[0]).toContain("It was the last stage.");
  expect([(await notices(parent)).length, (await bot.runs(parent)).length]).toEqual([2, 3]);
});

test("children that close together give one notice, whose titles wake nobody; reopening arms it again", async () => {
  const [parent, ...children] = await split(
    () => ({ title: `${link("qa")} @dev` }),
    () => ({}),
    () => ({}),
  );
  await Promise.all(children.map((child) => setState(child, "done")));
  await setState(children[0]!, "cancelled");
  expect(await notices(parent)).toHaveLength(1);
  expect(await bot.unfinished(parent)).toEqual(["lead as leader"]);
  await setState(children[1]!, "todo");
  await setState(children[1]!, "done");
  expect((await notices(parent))[1]).toContain("All sub-issues are closed: 1 cancelled, 2 done.");
});

test("a sub-issue left in review wakes its creator there, whose closing of it closes the barrier", async () => {
  const [parent, child] = await split(() => ({ assign: "dev" }));
  const dev = await host.take(child, "dev");
  await host.api(dev, "PATCH", "/api/threads/current", { state: "in_review" });
  await host.finish(dev, "Ready.");
  const review = await host.take(child, "lead");
  expect([review.role, given(review), await notices(parent)]).toEqual(["leader", ["Ready."], []]);
  await host.api(review, "PATCH", "/api/threads/current", { state: "done" });
  await host.finish(review, "Accepted.");
  expect([await bot.unfinished(child), await bot.unfinished(parent)]).toEqual([[], ["lead as leader"]]);
});

test("a closed parent gets nothing", async () => {
  const [parent, child] = await split(() => ({}));
  await setState(parent, "done");
  await setState(child, "done");
  expect([await notices(parent), await bot.unfinished(parent)]).toEqual([[], []]);
});

test("with no assignee the barrier wakes the children's creator, but not while it may still add to them", async () => {
  const thread = newThread();
  await bot.send(thread, "dev: split it");
  const run = await host.take(thread, "dev");
  await setState((await host.api(run, "POST", "/api/issues", { title: "Quick", parent: "current" })).ref, "done");
  expect(await notices(thread)).toEqual([]);
  await host.finish(run, "Split.");
  expect((await host.take(thread, "dev")).wakes).toMatchObject([{ cause: "barrier" }]);
});

test("a blocked issue starts when exactly its own blockers are done", async () => {
  const [, one, two, , blocked] = await split(
    () => ({}),
    () => ({}),
    () => ({}),
    (refs) => ({ assign: "qa", after: refs.slice(0, 2) }),
  );
  await setState(one, "done");
  expect(await bot.runs(blocked)).toEqual([]);
  await setState(two, "done");
  expect(given(await host.take(blocked, "qa"))).toEqual(["(unblocked)"]);
});

test("blockers that close at the same moment start it once", async () => {
  const [, one, two, blocked] = await split(
    () => ({}),
    () => ({}),
    (after) => ({ assign: "qa", after }),
  );
  await Promise.all([setState(one, "done"), setState(two, "done")]);
  expect(given(await host.take(blocked, "qa"))).toEqual(["(unblocked)"]);
});

test("a cancelled blocker wakes the parent's agent instead", async () => {
  const [parent, blocker, blocked] = await split(
    () => ({}),
    (after) => ({ assign: "qa", after }),
  );
  await setState(blocker, "cancelled");
  expect(given(await host.take(parent, "lead"))[0]).toContain("which was cancelled");
  expect(await bot.runs(blocked)).toEqual([]);
});

test("a cycle is refused, and creates nothing", async () => {
  const [parent, , later] = await split(
    () => ({ stage: 1 }),
    () => ({ stage: 2 }),
  );
  const { ref: outside } = await bot.api("POST", "/api/issues", { title: "After the parent", after: [parent] });
  for (const more of [{ after: [parent] }, { after: [outside] }, { stage: 1, after: [later] }]) {
    await expect(bot.api("POST", "/api/issues", { title: "Stuck", parent, ...more })).rejects.toThrow(
      "That would be a cycle",
    );
  }
  expect((await bot.thread(parent)).children).toHaveLength(2);
});

test("a child's final failure reaches the parent's agent", async () => {
  const [parent, child] = await split(() => ({ assign: "dev" }));
  await host.fail(await host.take(child, "dev"), "error", { message: "It exited with 3." });
  expect(given(await host.take(parent, "lead"))[0]).toContain("`dev` failed: It exited with 3.");
});

test("stop on the parent stops the sub-issues' runs", async () => {
  const [parent, one, two] = await split(
    () => ({ assign: "dev" }),
    () => ({ assign: "qa" }),
  );
  await host.take(one, "dev");
  await bot.send(parent, "stop");
  expect([await bot.unfinished(one), await bot.unfinished(two)]).toEqual([[], []]);
});

test("the limit of runs counts through sub-issues, and a comment on the parent releases them", async () => {
  const [parent, ...children] = await split(...Array.from({ length: 7 }, () => () => ({ assign: "dev" })));
  const started = async () => (await Promise.all(children.map((child) => bot.runs(child)))).flat().length;
  expect(await started()).toBe(5);
  await bot.send(parent, "go on");
  expect(await started()).toBe(7);
});

test("issues are listed by state, label and text", async () => {
  const { ref } = await bot.api("POST", "/api/issues", { title: "100% of Ünits", labels: ["Bug"] });
  const list = async (query: Record<string, string>) =>
    (await bot.api("GET", `/api/issues?${new URLSearchParams(query)}`)).map((issue: any) => issue.ref);
  expect([
    await list({ label: "bug" }),
    await list({ search: "0% OF" }),
    await list({ label: "bug", state: "done" }),
  ]).toEqual([[ref], [ref], []]);
});

test("a run reaches its parent, siblings and children, but no other chat; a read-only agent changes nothing", async () => {
  const other = newThread();
  await bot.send(other, "note: a private word");
  const [parent, child, sibling] = await split(
    () => ({ assign: "reader" }),
    () => ({}),
  );
  const run = await host.take(child, "reader");
  for (const ref of [parent, sibling]) expect((await host.api(run, "GET", threadPath(ref))).ref).toBe(ref);
  await expect(host.api(run, "GET", threadPath(other))).rejects.toThrow("out of this run's reach");
  await expect(host.api(run, "POST", "/api/comments", { thread: other, body: "hi" })).rejects.toThrow(
    "out of this run's reach",
  );
  await expect(host.api(run, "PATCH", threadPath(child), { state: "done" })).rejects.toThrow("read-only");
  await expect(host.api(run, "POST", "/api/issues", { title: "More" })).rejects.toThrow("read-only");
  await expect(
    host.call("repo.credential", { run: run.run, repo: "https://example.com/x", access: "push" }),
  ).rejects.toThrow("read-only");
});

test("a barrier is told on a parent that has no agent to wake", async () => {
  const { ref: parent } = await bot.api("POST", "/api/issues", { title: "Parent" });
  await setState((await bot.api("POST", "/api/issues", { title: "Part", parent })).ref, "done");
  expect(await notices(parent)).toEqual([expect.stringContaining("All sub-issues are closed")]);
});

test("an issue cannot wait for one that is already cancelled", async () => {
  const { ref } = await bot.api("POST", "/api/issues", { title: "Dropped" });
  await setState(ref, "cancelled");
  await expect(bot.api("POST", "/api/issues", { title: "Next", after: [ref] })).rejects.toThrow("would never start");
});

test("a sub-issue that is left lying wakes its parent's agent, but not one that waits for something", async () => {
  bot.reconfigure({ ...config, limits: { sub_issue_idle: "1ms" } });
  const [parent, waiting, left] = await split(
    () => ({ assign: "qa" }),
    () => ({ assign: "dev" }),
  );
  const patient = await host.take(waiting, "qa");
  await host.api(patient, "POST", "/api/wakeups", { in: "1h", note: "Look again." });
  await host.finish(patient, "Later.");
  await host.answer(left, "dev", "The API is gone, so I cannot.");
  const told = expect.stringMatching(new RegExp(`${left}.*\`dev\` has ended without closing it`));
  expect(given(await host.answer(parent, "lead", "I will ask."))).toEqual([told]);
  expect(await notices(parent)).toEqual([told]);
});
