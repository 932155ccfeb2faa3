import { describe, test } from "vitest";
import { BOT_MENTION } from "../../../core/mention-links.ts";
import { startHarness } from "../harness.ts";
import { startLinear } from "./loopback.ts";

const STOP = [{ label: "Stop", action: "stop" }];

describe.concurrent("comments", () => {
  test("an answer to a reply goes under the chain's first comment and reopens it", async (t) => {
    const { platform: linear, connector, newPost } = await startHarness(startLinear, t);
    const issue = linear.createIssue({});
    const thread = linear.refOf(issue);
    const root = linear.createComment(issue, { body: "a question", resolvedAt: "2027-01-01" });
    const reply = linear.createComment(issue, { body: "@crewline answer it", parent: root });
    const id = await connector.post(newPost(thread, "done", { replyTo: reply.id }));
    t.expect(linear.commentOf(id)).toMatchObject({
      parent: { id: root.id, resolvedAt: null },
      body: "🤖 **coder**\n\ndone",
    });
    t.expect((await connector.readComments(thread)).map(({ replyTo }) => replyTo)).toEqual([
      undefined,
      root.id,
      root.id,
    ]);
  });

  test("an answer to a deleted comment is still posted, and only once however often it is sent", async (t) => {
    const { platform: linear, connector, newPost } = await startHarness(startLinear, t);
    const { thread, commentId } = await linear.mention("hello");
    await linear.remove(thread, commentId);
    const post = newPost(thread, "done", { replyTo: commentId });
    t.expect([await connector.post(post), await connector.post(post)]).toEqual([post.key, post.key]);
    t.expect(linear.posts(thread)).toHaveLength(1);
  });

  test("an app posts under the agent's name and picture, with its files", async (t) => {
    const { platform: linear, connector, newPost } = await startHarness(() => startLinear({ app: true }), t);
    const thread = linear.refOf(linear.createIssue({}));
    const agent = { name: "qa", avatar: "https://acme.test/qa.png" };
    const files = [{ name: "a](b).png", base64: btoa("picture") }];
    const id = await connector.post(newPost(thread, "see", { agent, files }));
    t.expect(linear.commentOf(id)).toMatchObject({ createAsUser: "qa", displayIconUrl: agent.avatar });
    const [file] = (await connector.readComments(thread))[0]!.files!;
    t.expect(file!.name).toBe("a__b_.png");
    t.expect(Buffer.from(await connector.download!(file!.url)).toString()).toBe("picture");
  });

  test("a comment arrives though its file is refused, and says so", async (t) => {
    const { platform: linear, connector, newPost } = await startHarness(startLinear, t);
    const files = [{ name: "film.mp4", base64: Buffer.alloc(11 * 2 ** 20).toString("base64") }];
    const id = await connector.post(newPost(linear.refOf(linear.createIssue({})), "see", { files }));
    t.expect(linear.commentOf(id).body).toMatch(/see\n\n`film.mp4` could not be attached.*too large/);
  });

  test("a profile's address in an agent's text pings nobody, and a member link takes a username", async (t) => {
    const { platform: linear, connector } = await startHarness(startLinear, t);
    const { url } = linear.users.member;
    const pings = (markdown) => linear.pings(connector.format(markdown)[0]!);
    t.expect([`ask ${url}`, `ask <${url}>`, `ask [Ada](${url})`].map(pings)).toEqual([false, false, false]);
    t.expect(pings("[@Ada](mention://member/linear:ADA), look")).toBe(true);
    t.expect(connector.format("[@Ada](mention://member/linear:ada) look")[0]).toMatch(/^ ?https:\S+ada +look/);
  });
});

describe.concurrent("agent sessions", () => {
  async function start(t, { webhooks = true } = {}) {
    const h = await startHarness(() => startLinear({ app: true, webhooks, sessions: true }), t);
    await h.listen();
    const linear = h.platform;
    const activities = () => linear.db.activities.filter(({ type }) => type !== "prompt").map(({ type }) => type);
    return { ...h, linear, activities, session: () => linear.db.sessions.at(-1) };
  }

  test("a mention whose session Linear opens in another chain is answered in that session", async (t) => {
    const { linear, connector, newPost, session } = await start(t);
    const issue = linear.createIssue({});
    const sourceComment = linear.createComment(issue, { body: "in a synced chain" });
    linear.openSession(issue);
    Object.assign(session(), { sourceComment });
    await connector.post(newPost(linear.refOf(issue), "the answer", { replyTo: sourceComment.id }));
    t.expect(session().status).toBe("complete");
  });

  test("a run shows as thoughts and one response, and its last status does not reopen the session", async (t) => {
    const { linear, connector, mentioned, newPost, activities, session } = await start(t);
    const { thread, comment } = await mentioned();
    const replyTo = comment.id;
    await connector.acknowledge(thread, replyTo);
    const status = await connector.post(newPost(thread, "working", { kind: "status", buttons: STOP, replyTo }));
    await connector.status!.edit(status, newPost(thread, "testing", { kind: "status", buttons: STOP }));
    const id = await connector.post(newPost(thread, "the answer", { replyTo }));
    await connector.status!.edit(status, newPost(thread, "finished", { kind: "status" }));
    await connector.acknowledge(thread, replyTo);
    t.expect(activities()).toEqual(["thought", "thought", "thought", "response"]);
    t.expect(session().status).toBe("complete");
    t.expect(linear.posts(thread)).toEqual([{ id, text: "🤖 **coder**\n\nthe answer" }]);
  });

  test("a run with no reply ends its session with its last status", async (t) => {
    const { linear, connector, newPost, session } = await start(t);
    const thread = await linear.assign({ title: "Delegated" });
    const status = await connector.post(newPost(thread, "working", { kind: "status", buttons: STOP }));
    for (const _ of [1, 2]) await connector.status!.edit(status, newPost(thread, "stopped", { kind: "status" }));
    t.expect(session().status).toBe("complete");
    t.expect(linear.posts(thread)).toMatchObject([{ text: t.expect.stringContaining("stopped") }]);
  });

  test("a response whose connection drops is found under its comment's id, and is not made twice", async (t) => {
    const { linear, connector, mentioned, newPost } = await start(t);
    const { thread, comment } = await mentioned();
    const post = newPost(thread, "the answer", { replyTo: comment.id });
    linear.failNextPost("drop");
    await t.expect(connector.post(post)).rejects.toMatchObject({ kind: "unavailable" });
    const ids = [await connector.findPost(post), await connector.post(post)];
    t.expect(linear.posts(thread).flatMap(({ id }) => [id, id])).toEqual(ids);
  });

  test("a session that opens after the acknowledgement still gets its first activity", async (t) => {
    const { linear, connector, activities } = await start(t);
    const issue = linear.createIssue({});
    await connector.acknowledge(linear.refOf(issue));
    linear.openSession(issue);
    await t.expect.poll(activities).toEqual(["thought"]);
  });

  test("a dismissed session gets its answer as a comment", async (t) => {
    const { linear, connector, newPost, session } = await start(t);
    const thread = await linear.assign({ title: "Delegated" });
    session().dismissedAt = "2027-01-01";
    const post = newPost(thread, "the answer");
    t.expect(await connector.post(post)).toBe(post.key);
    t.expect(linear.posts(thread)).toHaveLength(1);
  });

  test.for([true, false])("what a person sends in a session is said to the bot (webhooks: %s)", async (webhooks, t) => {
    const { linear, connector, context, event, commentEvent, newPost, session, activities } = await start(t, {
      webhooks,
    });
    const thread = await linear.assign({ title: "Delegated" });
    const reply = linear.createComment(linear.issueOf(thread), { body: "qa: check it", parent: session().comment });
    await commentEvent(thread, reply.id);
    const bare = linear.prompt(session(), { body: "a prompt with no comment" });
    await commentEvent(thread, bare.id);
    const stop = linear.prompt(session(), { body: "", signal: "stop", user: linear.users.outsider });
    t.expect(await event("action")).toMatchObject({ thread, id: stop.id, action: "stop", actor: { name: "gus" } });

    const said = context.events.flatMap((event) => (event.type === "comment" ? event.comment.body : []));
    t.expect(new Set(said)).toEqual(
      new Set([`${BOT_MENTION} qa: check it`, `${BOT_MENTION} a prompt with no comment`]),
    );
    await connector.post(newPost(thread, "the answer", { replyTo: bare.id }));
    t.expect(activities()).toEqual(["response"]);
  });

  test("another app's session is neither heard nor written to", async (t) => {
    const { linear, connector, commentEvent, newPost, session, activities } = await start(t);
    const issue = linear.createIssue({});
    linear.setPush(false);
    linear.openSession(issue);
    session().appUser = linear.addUser("other", { app: true });
    const reply = linear.createComment(issue, { body: "go on", parent: session().comment });
    linear.setPush(true);
    linear.pushComment("create", reply);
    t.expect((await commentEvent(linear.refOf(issue), reply.id)).comment.body).toBe("go on");
    await connector.post(newPost(linear.refOf(issue), "the answer", { replyTo: reply.id }));
    t.expect(activities()).toEqual([]);
  });
});
