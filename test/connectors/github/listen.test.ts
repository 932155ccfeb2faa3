import { describe, test } from "vitest";
import { CODE, PULL, start } from "./start.ts";

const HOUR = 3_600_000;
const polling = { webhooks: false };

describe.concurrent("a sweep", () => {
  test("of an idle repository gets only 304s and emits nothing twice", async (t) => {
    const { github, listen, settled, eventsOf, mentioned } = await start(t, polling);
    await listen();
    await mentioned();
    await settled();
    const lastTen = () => github.requests.filter(({ status }) => status).slice(-10);
    await t.expect.poll(() => lastTen().map(({ status }) => status)).toEqual(Array(10).fill(304));
    t.expect(new Set(lastTen().map(({ path }) => path)).size).toBe(5);
    t.expect(eventsOf("comment")).toHaveLength(1);
  });

  test("emits what was missed in the order in which it happened", async (t) => {
    const { store, listen, settled, eventsOf } = await start(t, polling);
    const issue = store.open({ title: "Bug" }, 50_000);
    store.say(issue, "before", {}, 40_000);
    store.label(issue, "agent:coder");
    store.changes[0]!.createdAt -= 30_000;
    store.say(issue, "after", {}, 20_000);
    await listen();
    await settled();
    const order = eventsOf("comment", "assigned").map((event: any) => event.comment?.body ?? event.name);
    t.expect(order).toEqual(["before", "coder", "after"]);
  });

  test("leaves out an assignment that has been taken back", async (t) => {
    const { store, listen, settled, eventsOf } = await start(t, polling);
    store.unlabel(store.open({ title: "Oops", labels: ["agent:coder"] }), "agent:coder");
    await listen();
    await settled();
    t.expect(eventsOf("assigned", "unassigned")).toMatchObject([{ type: "unassigned" }]);
  });

  test("finds what shows up late: a lagging comment, and one drafted long before its review", async (t) => {
    const { github, store, listen, settled, commentEvent } = await start(t, polling);
    const pull = store.open({ title: "Pull", pull: PULL });
    await listen();
    await settled();
    const lagging = store.say(pull, "late", {}, 240_000);
    const drafted = store.say(pull, "drafted", { kind: "inline", code: CODE, createdAt: Date.now() - HOUR / 2 });
    for (const comment of [lagging, drafted]) await commentEvent(github.refOf(pull), github.idOf(comment));
  });

  test("finds a review that leaves its pull request looking unchanged", async (t) => {
    const { github, store, listen, settled, commentEvent } = await start(t, polling);
    // Dated ahead, it stays in the second of its last change however slowly this runs.
    const pull = store.open({ title: "Pull", pull: PULL }, -HOUR);
    await listen();
    await settled();
    await commentEvent(github.refOf(pull), github.idOf(store.say(pull, "Looks wrong", { kind: "review" })));
  });

  test("does not answer an old description or review when their thread changes", async (t) => {
    const { store, listen, settled, eventsOf } = await start(t, polling);
    const pull = store.open({ title: "Old", body: "@crewline-bot hello", pull: PULL }, 2 * HOUR);
    store.say(pull, "@crewline-bot hello", { kind: "review" }, 2 * HOUR);
    store.label(pull, "bug");
    await listen();
    await settled();
    t.expect(eventsOf("thread_changed")).not.toEqual([]);
    t.expect(eventsOf("comment")).toEqual([]);
  });

  test("starts a repository that was added later from then", async (t) => {
    const repos = ["Acme/Shop", "Acme/Docs"].map((name) => ({ name, private: true }));
    const { github, store, restart, commentEvent, eventsOf } = await start(t, { ...polling, repos });
    github.config.repos = ["acme/shop"];
    await restart();
    const issue = store.open({ repo: "Acme/Docs", title: "Old", body: "@crewline-bot hello" }, 60_000);
    github.config.repos.push("acme/docs");
    await restart();
    await commentEvent("github:acme/docs#1", github.idOf(store.say(issue, "new")));
    t.expect(eventsOf("comment")).toHaveLength(1);
  });

  test.for([404, 403])("goes on when the optional lists answer %i", async (status, t) => {
    const { github, listen, mentioned } = await start(t, polling);
    const optional = /\/(pulls|pulls\/comments|issues\/events)$/;
    github.intercept((c) => (optional.test(c.req.path) ? Response.json({ message: "No" }, { status }) : undefined));
    await listen();
    t.expect((await mentioned("still here")).comment.body).toContain("still here");
  });

  test.for([
    ["a 502", () => new Response("Bad Gateway", { status: 502 })],
    ["an empty answer", () => new Response("", { headers: { "content-type": "application/json" } })],
    ["a 429", () => Response.json({}, { status: 429, headers: { "retry-after": "0.2" } })],
  ] as const)("loses nothing to %s", async ([, answer], t) => {
    const { github, listen, commentEvent } = await start(t, polling);
    const { thread, commentId } = await github.mention("hello", { agoMs: HOUR / 2 });
    let faults = 2;
    github.intercept((c) => (c.req.path.endsWith("/issues/comments") && faults-- > 0 ? answer() : undefined));
    await listen();
    await commentEvent(thread, commentId);
    t.expect(faults).toBeLessThan(0);
  });

  test("of one repository is not held up by another's failure", async (t) => {
    const repos = ["Acme/Shop", "Acme/Docs"].map((name) => ({ name, private: true }));
    const { github, listen, mentioned } = await start(t, { ...polling, repos });
    github.intercept((c) => (c.req.path.includes("/docs/") ? c.text("Bad Gateway", 502) : undefined));
    await listen();
    t.expect((await mentioned()).thread).toBe("github:acme/shop#1");
  });
});
