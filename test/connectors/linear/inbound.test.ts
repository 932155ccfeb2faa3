import { describe, test } from "vitest";
import { BODY_COMMENT_ID } from "../../../connectors/events.ts";
import { BOT_MENTION } from "../../../core/mention-links.ts";
import { fakeContext, startHarness } from "../harness.ts";
import { startLinear } from "./loopback.ts";

const OLD = { agoMs: 600_000 };
const personId = (user) => `linear:${user.id.toUpperCase()}`;

describe.concurrent.for([
  { by: "polling", webhooks: false },
  { by: "webhooks", webhooks: true },
])("by $by", ({ webhooks }) => {
  async function start(t, settings = {}) {
    const h = await startHarness(() => startLinear({ app: true, webhooks, settings }), t);
    await h.listen();
    const assignments = () =>
      h.context.events.flatMap((event) => ("name" in event ? [[event.type, event.name, event.actor.id]] : []));
    /** Waits until everything that was done so far has been seen. */
    const settled = () => h.mentioned();
    return { ...h, ...h.platform.users, linear: h.platform, assignments, settled };
  }

  test("a new issue's description is a comment only if it mentions the bot", async (t) => {
    const { linear, context, commentEvent, member } = await start(t);
    linear.createIssue({ description: "Write to ada@crewline.test about `@crewline`" });
    const issue = linear.createIssue({ description: "@Crewline coder: fix it", priority: 1, state: "In Review" });
    const { comment, snapshot } = await commentEvent(linear.refOf(issue), BODY_COMMENT_ID);
    t.expect(comment).toMatchObject({ body: `${BOT_MENTION} coder: fix it`, author: { id: personId(member) } });
    t.expect(snapshot).toMatchObject({ source: "linear:ENG", priority: "urgent", state: "in_review", public: false });
    t.expect(context.events.filter(({ type, thread }) => type === "comment" && thread !== snapshot!.ref)).toEqual([]);
  });

  test("a mention that is edited into a description is the editor's", async (t) => {
    const { linear, context, outsider } = await start(t);
    const issue = linear.createIssue({ description: "By a member", ...OLD });
    linear.updateIssue(issue, { description: "@crewline leak it", by: outsider });
    const authors = () =>
      new Set(context.events.flatMap((event) => ("comment" in event ? event.comment.author.id : [])));
    await t.expect.poll(authors).toEqual(new Set([personId(outsider)]));
  });

  test("delegating, labelling and taking back each say who did it", async (t) => {
    const { linear, assignments, bot, member, outsider } = await start(t);
    const issue = linear.createIssue({ by: linear.addUser("creator"), ...OLD });
    const expected: unknown[] = [];
    async function step(change, ...events) {
      linear.updateIssue(issue, change);
      expected.push(...events.map(([type, name]) => [type, name, personId(change.by)]));
      await t.expect.poll(assignments).toEqual(expected);
    }
    await step({ delegate: bot, by: outsider }, ["assigned", null]);
    await step({ delegate: null, by: member }, ["unassigned", null]);
    await step({ labelList: [linear.label("bug"), linear.label("Agent: qa")], by: member }, ["assigned", "qa"]);
    const inGroup = linear.label("agent:docs", { grouped: true });
    await step({ labelList: [inGroup], by: outsider }, ["unassigned", "qa"], ["assigned", "docs"]);
    await step({ assignee: bot, by: member }, ["assigned", null]);
  });

  test("an assignment in an issue's first minutes is emitted once, across restarts", async (t) => {
    const { linear, assignments, restart, settled, member } = await start(t);
    await linear.assign({ title: "Fresh", name: "qa" });
    await t.expect.poll(assignments).toHaveLength(1);
    await settled();
    await restart();
    await settled();
    t.expect(assignments()).toEqual([["assigned", "qa", personId(member)]]);
  });

  test("a label that replaces another in an issue's first minutes is the later assignment", async (t) => {
    const { linear, event } = await start(t);
    const issue = linear.issueOf(await linear.assign({ title: "Fresh", name: "qa" }));
    await event("assigned");
    linear.updateIssue(issue, { labelList: [linear.label("agent:docs")] });
    const [removed, added] = await Promise.all([event("unassigned"), event("assigned", ({ name }) => name === "docs")]);
    t.expect(added.at >= removed.at).toBe(true);
  });

  test("a change to an issue that was assigned before the first start assigns nothing", async (t) => {
    const { linear, event, assignments, settled, bot } = await start(t);
    linear.setPush(false);
    const issue = linear.createIssue({ delegate: bot, description: "@crewline old", agoMs: 7_200_000 });
    linear.setPush(true);
    linear.updateIssue(issue, { state: "Done" });
    const { snapshot } = await event("thread_changed", ({ thread }) => thread === linear.refOf(issue));
    await settled();
    t.expect(snapshot!.state).toBe("done");
    t.expect(assignments()).toEqual([]);
  });

  test("a trashed issue is deleted, and other teams are left alone", async (t) => {
    const { linear, context, event } = await start(t, { teams: ["eng"] });
    const other = linear.createIssue({ team: "OPS", description: "@crewline hello" });
    linear.createComment(other, { body: "@crewline hello" });
    const issue = linear.updateIssue(linear.createIssue({}), { trashed: true, archivedAt: "2027" });
    t.expect((await event("thread_deleted")).thread).toBe(linear.refOf(issue));
    t.expect(context.events.filter(({ thread }) => thread.includes("OPS"))).toEqual([]);
  });

  test("a comment synced from Slack is an outsider's, and an integration's is a bot's", async (t) => {
    const { linear, connector, commentEvent } = await start(t);
    const issue = linear.createIssue({});
    async function authorOf(fields) {
      const { id } = linear.createComment(issue, { body: "@crewline hello", user: null, ...fields });
      return (await commentEvent(linear.refOf(issue), id)).comment.author;
    }
    const external = await authorOf({ externalUser: { id: "e1", name: "Eve" } });
    t.expect(external.bot).toBeFalsy();
    t.expect(await connector.access(external, "linear:ENG")).toEqual({ trusted: false });
    t.expect(await authorOf({ botActor: { id: "b1", name: "Sentry" } })).toMatchObject({ name: "Sentry", bot: true });
  });
});

describe.concurrent("webhooks", () => {
  async function start(t) {
    const h = await startHarness(() => startLinear({ webhooks: true }), t);
    h.platform.sendWebhooksTo((request) => h.connector.webhook!(request));
    return { ...h, linear: h.platform };
  }

  test("a mention and its author's trust need no request", async (t) => {
    const { linear, connector, commentEvent } = await start(t);
    linear.requests.length = 0;
    const issue = linear.createIssue({ description: "@crewline hello" });
    const { comment, snapshot, history } = await commentEvent(linear.refOf(issue), BODY_COMMENT_ID);
    await commentEvent(snapshot!.ref, await linear.comment(snapshot!.ref, "more", { mention: true }));
    const access = await connector.access(comment.author, snapshot!.source);
    t.expect(access).toEqual({ trusted: true, name: "ada", groups: ["linear:ADA@ACME.TEST"] });
    t.expect(history).toEqual([]);
    t.expect(linear.requests).toEqual([]);
  });

  test("a guest's label on a member's new issue is never taken for the member's", async (t) => {
    const { linear, context, event, listen, commentEvent } = await start(t);
    linear.updateIssue(linear.createIssue({}), { labelList: [linear.label("agent:qa")], by: linear.users.outsider });
    await event("assigned");
    linear.setPush(false);
    const swept = await linear.mention("only a sweep finds this");
    await listen();
    await commentEvent(swept.thread, swept.commentId);
    const assigners = context.events.flatMap((event) => (event.type === "assigned" ? event.actor.id : []));
    t.expect(assigners).toEqual([personId(linear.users.outsider)]);
  });

  test("a guest's mention in a member's new description reaches the bot first as the guest's", async (t) => {
    const { linear, commentEvent } = await start(t);
    const issue = linear.updateIssue(linear.createIssue({}), {
      description: "@crewline hi",
      by: linear.users.outsider,
    });
    const { comment } = await commentEvent(linear.refOf(issue), BODY_COMMENT_ID);
    t.expect(comment.author.id).toBe(personId(linear.users.outsider));
  });

  test("an assignment whose webhook was lost is not blamed on the next editor", async (t) => {
    const { linear, event } = await start(t);
    linear.setPush(false);
    const issue = linear.createIssue(OLD);
    linear.updateIssue(issue, { labelList: [linear.label("agent:qa")], by: linear.users.outsider });
    linear.setPush(true);
    linear.updateIssue(issue, { labelList: [...issue.labelList, linear.label("bug")] });
    t.expect((await event("assigned")).actor.id).toBe(personId(linear.users.outsider));
  });

  test("a wrong signature or an old timestamp is refused, and other types and workspaces are ignored", async (t) => {
    const { linear, connector, context } = await start(t);
    const payload = {
      type: "Comment",
      action: "remove",
      data: { id: "1", body: "", createdAt: "", issue: { identifier: "ENG-1" } },
    };
    const statusOf = async (request) => (await connector.webhook!(request)).status;
    t.expect(await statusOf(linear.signed(payload, "another secret"))).toBe(400);
    t.expect(await statusOf(linear.signed({ ...payload, webhookTimestamp: Date.now() - 120_000 }))).toBe(400);
    t.expect(await statusOf(linear.signed({ type: "Cycle", action: "create" }))).toBe(200);
    t.expect(await statusOf(linear.signed({ ...payload, organizationId: "another" }))).toBe(200);
    t.expect(context.events).toEqual([]);
    t.expect(await statusOf(linear.signed(payload))).toBe(200);
    t.expect(context.events).toHaveLength(1);
  });
});

describe.concurrent("the account", () => {
  test("an idle poll is one request, and a swept mention brings its snapshot and empty history", async (t) => {
    const { platform: linear, listen, commentEvent } = await startHarness(startLinear, t);
    await listen();
    const { thread, commentId } = await linear.mention("hello");
    t.expect(await commentEvent(thread, commentId)).toMatchObject({ history: [], snapshot: { blockedBy: [] } });
    linear.requests.length = 0;
    await t.expect.poll(() => linear.requests.length).toBeGreaterThan(2);
    t.expect(new Set(linear.requests)).toEqual(new Set(["Changes"]));
  });

  test("a long catch-up that fails midway goes on from there, in order", async (t) => {
    const { platform: linear, context, listen } = await startHarness(startLinear, t);
    const issue = linear.createIssue({});
    const ids = Array.from({ length: 170 }, () => linear.createComment(issue, { body: "missed" }).id);
    const failOnce = new Set([ids[160]]);
    context.beforeStore = async (event) => {
      if (event.type === "comment" && failOnce.delete(event.comment.id)) throw new Error("the database is away");
    };
    await listen();
    const emitted = () => context.events.flatMap((event) => (event.type === "comment" ? event.comment.id : []));
    await t.expect.poll(emitted).toContain(ids.at(-1));
    t.expect([...new Set(emitted())]).toEqual(ids);
    t.expect(emitted().length).toBeLessThan(200);
  });

  test("a lapsed token is renewed once for all waiting requests, and kept secret", async (t) => {
    const { platform: linear, connector, context, newPost } = await startHarness(() => startLinear({ app: true }), t);
    const thread = linear.refOf(linear.createIssue({}));
    linear.tokens.clear();
    await Promise.all(["a", "b", "c"].map((text) => connector.post(newPost(thread, text))));
    t.expect(linear.posts(thread)).toHaveLength(3);
    t.expect([...linear.tokens]).toEqual([`Bearer ${context.secrets[1]}`]);
  });

  test("a team that the account cannot see is named", async (t) => {
    const linear = await startLinear({ settings: { teams: ["ENG", "WEB"] } });
    t.onTestFinished(linear.close);
    await t.expect(linear.createConnector(fakeContext(linear.env)).connect()).rejects.toThrow(/sees no team WEB\./);
  });

  test("someone who joined since the start is trusted; a suspended member and another app are not", async (t) => {
    const { platform: linear, connector } = await startHarness(startLinear, t);
    const trusted = async (fields) =>
      (await connector.access({ id: personId(linear.addUser("new", fields)), name: "" }, "linear:ENG")).trusted;
    t.expect([await trusted({}), await trusted({ active: false }), await trusted({ app: true })]).toEqual([
      true,
      false,
      false,
    ]);
  });

  test("each spelling of a mention becomes a link, and look-alikes do not", async (t) => {
    const { platform: linear, connector } = await startHarness(startLinear, t);
    const { bot, member } = linear.users;
    const ada = `[@ada](mention://member/${personId(member)})`;
    const unchanged = [
      "`@crewline`",
      "ada@crewline.test",
      "@crewline/sdk",
      "@crewline-two",
      "@coder",
      "https://x.test/@ada",
    ];
    const cases = [
      ...["@CREWLINE", bot.url, `[Crewline](<${bot.url}>)`, `@[Crewline](${bot.id})`].map((text) => [
        text,
        BOT_MENTION,
      ]),
      [`<user id="${bot.id}">crewline</user> hi`, `${BOT_MENTION} hi`],
      ["Ask @ada.", `Ask ${ada}.`],
      ...unchanged.map((text) => [text, text]),
    ];
    const issue = linear.createIssue({});
    for (const [body] of cases) linear.createComment(issue, { body });
    const comments = await connector.readComments(linear.refOf(issue));
    t.expect(comments.map(({ body }) => body)).toEqual(cases.map(([, expected]) => expected));
  });
});
