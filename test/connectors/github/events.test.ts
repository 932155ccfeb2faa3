import { describe, test } from "vitest";
import { BOT_MENTION } from "../../../core/mention-links.ts";
import { MEMBER, OUTSIDER } from "./loopback-store.ts";
import { CODE, PULL, start } from "./start.ts";

describe.concurrent.for([
  ["webhooks", { webhooks: true }],
  ["polling", { webhooks: false }],
] as const)("by %s", ([, mode]) => {
  test("a description is a comment only if it mentions the bot", async (t) => {
    const { store, listen, settled, eventsOf } = await start(t, mode);
    await listen();
    store.open({ title: "Plain", body: "Mail crewline-bot@example.com, or see `@crewline-bot`" });
    store.open({ title: "Asks", body: "@CREWLINE-BOT coder: look\r\nplease", labels: ["P1"] });
    store.open({ title: "Pull", body: "@crewline-bot review", pull: PULL });
    await settled();
    const byThread = Object.fromEntries(eventsOf("comment").map((event) => [event.thread, event]));
    t.expect(Object.keys(byThread)).toEqual(["github:acme/shop#2", "github:acme/shop#3"]);
    t.expect(byThread["github:acme/shop#2"]).toMatchObject({
      comment: { id: "body", body: `${BOT_MENTION} coder: look\nplease`, author: { id: "github:ada" } },
      snapshot: { kind: "issue", title: "Asks", source: "github:acme/shop", public: false, blockedBy: [] },
      history: [],
    });
  });

  test("an assignment says who made it, and other people's are none", async (t) => {
    const { github, store, listen, settled, eventsOf, event } = await start(t, mode);
    await listen();
    const issue = store.open({ title: "Fix it", user: OUTSIDER, labels: ["bug"] });
    store.assign(issue, "grace");
    store.assign(issue, github.logins.account);
    store.label(issue, "Agent: qa", OUTSIDER);
    await event("assigned", ({ name }) => name === "qa");
    store.unassign(issue, github.logins.account);
    store.unlabel(issue, "Agent: qa");
    await settled();
    t.expect(eventsOf("assigned", "unassigned")).toMatchObject([
      { type: "assigned", name: null, actor: { id: `github:${MEMBER}`, own: false }, history: [] },
      { type: "assigned", name: "qa", actor: { id: `github:${OUTSIDER}` }, snapshot: { title: "Fix it" } },
      { type: "unassigned", name: null, actor: { id: `github:${MEMBER}` } },
      { type: "unassigned", name: "qa" },
    ]);
  });

  test("a review and its inline comments carry the file, line and hunk", async (t) => {
    const { store, listen, settled, eventsOf } = await start(t, mode);
    await listen();
    const pull = store.open({ title: "From a fork", pull: { ...PULL, headRepo: "mallory/shop" } });
    store.say(pull, "", { kind: "review" });
    const review = store.say(pull, "@crewline-bot see below", { kind: "review" });
    const root = store.say(pull, "why?", { kind: "inline", code: CODE });
    const reply = store.say(pull, "@crewline-bot fix", { kind: "inline", code: CODE, replyTo: root.id });
    const talk = store.say(pull, "thanks @Grace");
    await t.expect.poll(() => eventsOf("comment")).toHaveLength(4);
    await settled();
    const comments = Object.fromEntries(eventsOf("comment").map((event: any) => [event.comment.id, event.comment]));
    t.expect(comments).toEqual({
      [`review-${review.id}`]: t.expect.objectContaining({ body: `${BOT_MENTION} see below` }),
      [`inline-${root.id}`]: t.expect.objectContaining({ code: CODE }),
      [`inline-${root.id}-${reply.id}`]: t.expect.objectContaining({ code: CODE, replyTo: `inline-${root.id}` }),
      [talk.id]: t.expect.objectContaining({ body: "thanks [@Grace](mention://member/github:grace)" }),
    });
    for (const { snapshot, history } of eventsOf("comment")) {
      t.expect(snapshot?.pull).toMatchObject({ branch: "fix", base: "main", fetchRef: "refs/pull/1/head", fork: true });
      t.expect(history).toBeUndefined();
    }
  });

  test("closing, reopening and labels change the snapshot", async (t) => {
    const { store, listen, event } = await start(t, mode);
    await listen();
    const issue = store.open({ title: "Fix it", labels: ["status: backlog", "Priority/Critical"] });
    await event("thread_changed", ({ snapshot }) => snapshot?.state === "backlog" && snapshot.priority === "urgent");
    store.setState(issue, "closed", "not_planned");
    await event("thread_changed", ({ snapshot }) => snapshot?.state === "cancelled");
    store.setState(issue, "closed", "completed");
    await event("thread_changed", ({ snapshot }) => snapshot?.state === "done");
  });

  test("a new blocker makes the bot read the issue again", async (t) => {
    const { connector, store, listen, event } = await start(t, mode);
    await listen();
    const [blocker, issue] = [store.open({ title: "First" }), store.open({ title: "Second" })];
    store.block(issue, blocker);
    const { thread } = await event("thread_changed", ({ snapshot }) => !snapshot);
    t.expect(await connector.readThread(thread)).toMatchObject({
      title: "Second",
      parent: null,
      blockedBy: [{ ref: "github:acme/shop#1", state: "todo" }],
    });
  });

  test("a repository that is not configured is neither heard nor read", async (t) => {
    const repos = ["Acme/Shop", "Acme/Secret"].map((name) => ({ name, private: true }));
    const h = await start(t, { ...mode, repos, config: { repos: ["acme/shop"] } });
    await h.listen();
    h.store.open({ repo: "Acme/Secret", title: "Hidden", body: "@crewline-bot hello" });
    await h.settled();
    t.expect(h.context.events.filter(({ thread }) => thread.includes("secret"))).toEqual([]);
    await t.expect(h.connector.readThread("github:acme/secret#1")).rejects.toThrow("connectors.github.repos");
    await t.expect(h.connector.codeHost!.credential("github:acme/secret", "fetch")).rejects.toThrow("repos");
    t.expect(h.github.requests.filter(({ path }) => path.includes("secret"))).toEqual([]);
  });
});

test.concurrent("a webhook and a sweep give an assignment the same time", async (t) => {
  const { github, listen, restart, eventsOf } = await start(t);
  await listen();
  await github.assign({ title: "Fix it", name: "coder" });
  await github.delivered();
  await restart();
  await t.expect.poll(() => eventsOf("assigned")).toHaveLength(2);
  t.expect(eventsOf("assigned")[0]).toEqual(eventsOf("assigned")[1]);
});

test.concurrent("a first comment needs no call for its thread or history", async (t) => {
  const { github, listen, mentioned, commentEvent } = await start(t);
  await listen();
  const { thread, history } = await mentioned();
  t.expect(history).toEqual([]);
  const second = await commentEvent(thread, await github.comment(thread, "more"));
  t.expect(second.snapshot).toBeDefined();
  t.expect(second.history).toBeUndefined();
  t.expect(github.requests.filter(({ path }) => /issues\/\d/.test(path))).toEqual([]);
});

test.concurrent("a mention that is edited into a description names its editor", async (t) => {
  const { store, listen, event } = await start(t);
  await listen();
  store.editBody(store.open({ title: "Bug", body: "It crashes", user: OUTSIDER }), "It crashes @crewline-bot");
  t.expect(await event("comment_edited")).toMatchObject({
    comment: { id: "body", author: { id: `github:${OUTSIDER}` } },
    editor: { id: `github:${MEMBER}` },
  });
});
