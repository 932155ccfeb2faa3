import { describe, test } from "vitest";
import { BOT_MENTION } from "../../../core/mention-links.ts";
import { fakeContext, startHarness } from "../harness.ts";
import { signedRequest } from "./loopback-pushes.ts";
import { startLoopbackSlack } from "./loopback-slack.ts";

const DAY_MS = 86_400_000;

describe.concurrent("login and trust", () => {
  test("a wrong app token, no way to be reached, and a needed scope are each named", async (t) => {
    const platform = await startLoopbackSlack();
    const lacking = await startLoopbackSlack({ withoutScopes: ["users:read"] });
    t.onTestFinished(async () => void (await Promise.all([platform.close(), lacking.close()])));
    const connect = (env: object, to = platform) => to.createConnector(fakeContext({ ...to.env, ...env })).connect();
    await t.expect(connect({ SLACK_APP_TOKEN: "xapp-wrong" })).rejects.toThrow("Slack rejected SLACK_APP_TOKEN");
    await t.expect(connect({ SLACK_APP_TOKEN: " " })).rejects.toThrow(/SLACK_APP_TOKEN .* or SLACK_SIGNING_SECRET/);
    await t.expect(connect({}, lacking)).rejects.toThrow("SLACK_BOT_TOKEN lacks users:read");
  });

  test("only full members are trusted, and they come with their groups", async (t) => {
    const { connector, platform } = await startHarness(startLoopbackSlack, t);
    const access = (id: string) => connector.access({ id: `slack:${id}`, name: id }, "slack:C1");
    t.expect(await access("UADA")).toEqual({ trusted: true, name: "ada", groups: ["slack:SONCALL"] });
    t.expect(await access("UBOB")).toEqual({ trusted: true, name: "Bob", groups: [] });
    t.expect((await access("WCOLLEAGUE")).trusted).toBe(true);
    for (const id of ["UGUEST", "USINGLE", "UGONE", "UPARTNER", "USTRANGER", "UUNKNOWN"])
      t.expect((await access(id)).trusted, id).toBe(false);
    platform.api.state.planned["users.info"] = [(c) => c.html("<h1>Proxy error</h1>")];
    await t.expect(access("UADA")).rejects.toMatchObject({ kind: "unavailable" });
  });
});

describe.concurrent("pushes", () => {
  test("a first message needs no call to Slack, and a direct one says so", async (t) => {
    const { platform, listen, commentEvent } = await startHarness(startLoopbackSlack, t);
    await listen();
    const { thread, commentId } = platform.say({ channel: "D1", ts: "1700000000.000100", text: "hi" });
    t.expect(await commentEvent(thread, commentId)).toMatchObject({
      thread: "slack:D1/1700000000.000100",
      history: [],
      snapshot: { source: "slack:D1", direct: true, url: "https://acme.slack.com/archives/D1/p1700000000000100" },
    });
  });

  test("joining and link previews are no events; a deleted first message is", async (t) => {
    const { platform, context, listen, mentioned } = await startHarness(startLoopbackSlack, t);
    await listen();
    const { thread, comment } = await mentioned();
    const joined = platform.say({ subtype: "channel_join", text: "<@UBOT> has joined the channel" });
    await platform.change(thread, comment.id, { attachments: [{ title: "A preview" }] });
    await platform.change(thread, comment.id, { subtype: "tombstone", text: "This message was deleted." });
    const others = context.events.filter((event) => event.type !== "comment" || event.thread === joined.thread);
    t.expect(others).toMatchObject([{ type: "comment_deleted", thread, commentId: comment.id }]);
  });

  test("a file from another side of a shared channel is looked up by its id", async (t) => {
    const { platform, connector, listen, commentEvent } = await startHarness(startLoopbackSlack, t);
    await listen();
    platform.api.state.files.set("F9", { name: "log.txt", content: Buffer.from("trace") });
    const { thread, commentId } = platform.say({ files: [{ id: "F9", file_access: "check_file_info" }] });
    const { comment } = await commentEvent(thread, commentId);
    t.expect(String(await connector.download!(comment.files![0]!.url))).toBe("trace");
  });

  for (const transport of ["socket", "http"] as const) {
    test(`a click is an action in the message's thread (${transport})`, async (t) => {
      const { platform, connector, ...h } = await startHarness(() => startLoopbackSlack({ transport }), t);
      await h.listen();
      const { thread } = await h.mentioned();
      const id = await connector.post(h.newPost(thread, "working", { buttons: [{ label: "Stop", action: "stop:7" }] }));
      await platform.click(platform.messageIn(thread, id), "UBOB");
      t.expect(await h.event("action")).toMatchObject({ thread, action: "stop:7", actor: { id: "slack:UBOB" } });
      await connector.status!.edit(id, h.newPost(thread, "stopped"));
      t.expect(platform.messageIn(thread, id).blocks).toEqual([{ type: "markdown", text: "stopped" }]);
    });

    test(`/crewline opens a thread that reads as that person's mention (${transport})`, async (t) => {
      const { platform, connector, context, ...h } = await startHarness(() => startLoopbackSlack({ transport }), t);
      await h.listen();
      t.expect(await platform.command("coder: is a &lt; b? <!channel>")).toEqual({});
      const [shown] = platform.api.state.messages;
      t.expect(shown.text).toBe("<@UADA> asked: coder: is a &lt; b? &lt;!channel&gt;");
      const asked = { id: shown.ts, author: { id: "slack:UADA", name: "UADA" } };
      const { comment, thread, history } = await h.event("comment");
      t.expect({ comment, history }).toMatchObject({ comment: asked, history: [] });
      t.expect(comment.body).toBe(`${BOT_MENTION} coder: is a < b? \\<!channel>`);
      t.expect(await connector.readComments(thread)).toEqual([comment]);

      platform.disown(thread, shown.ts);
      t.expect((await connector.readComments(thread))[0]!.author.id).toBe("slack:UGUEST");
      const { text } = await platform.command("a long request", "C9");
      t.expect(text).toMatch(/\/invite <@UBOT>.*a long request/s);
    });
  }

  test("the webhook takes only fresh, signed requests, and asks again for what it could not store", async (t) => {
    const { connector, context } = await startHarness(() => startLoopbackSlack({ transport: "http" }), t);
    const event = { type: "message", channel: "C1", user: "UADA", ts: "1.000100", text: "é 🎉" };
    const body = JSON.stringify({ type: "event_callback", event });
    const status = async (request: Request) => (await connector.webhook!(request)).status;
    t.expect(await status(signedRequest(body, { secret: "another" }))).toBe(401);
    t.expect(await status(signedRequest(body, { ageSeconds: 600 }))).toBe(401);
    t.expect(await status(new Request("http://127.0.0.1/", { method: "POST", body }))).toBe(401);
    t.expect(await status(signedRequest("{broken"))).toBe(400);
    t.expect(context.events).toEqual([]);
    const check = await connector.webhook!(signedRequest('{"type":"url_verification","challenge":"abc"}'));
    t.expect(await check.json()).toEqual({ challenge: "abc" });
    t.expect(await status(signedRequest(body))).toBe(200);
    context.beforeStore = () => Promise.reject(new Error("the database is away"));
    t.expect(await status(signedRequest(body))).toBe(503);
  });
});

describe.concurrent("catch-up", () => {
  test("the socket drops and the first reconnects fail: it reconnects and finds what it missed", async (t) => {
    const { platform, listen, mentioned, commentEvent } = await startHarness(startLoopbackSlack, t);
    const { state, pushes } = platform.api;
    await listen();
    await t.expect.poll(() => state.calls.some(({ args }) => args.channel === "D1")).toBe(true);
    state.planned["apps.connections.open"] = [
      (c) => c.text("Bad Gateway", 502),
      (c) => c.json({ ok: false, error: "internal_error" }),
    ];
    platform.setPush(false);
    for (const socket of pushes.sockets) socket.terminate();
    const missed = await platform.mention("said in the gap");
    await commentEvent(missed.thread, missed.commentId);
    t.expect(state.planned["apps.connections.open"]).toEqual([]);
    platform.setPush(true);
    await mentioned("pushed again");
  });

  test("finds direct messages, edits, and replies in unknown and in very old threads, in order", async (t) => {
    const { platform, context, listen, commentEvent, event } = await startHarness(startLoopbackSlack, t);
    const { nextTs, state } = platform.api;
    const unknown = platform.say({ channel: "C2", ts: nextTs(3 * DAY_MS), text: "an old topic" });
    const ancient = platform.say({ ts: nextTs(90 * DAY_MS), text: "an older one" });
    context.know(ancient.thread, "slack:C1");
    await platform.edit(unknown.thread, unknown.commentId, "now for you", { mention: true });
    const replies = [
      platform.say({ thread: unknown.thread, text: "<@UBOT> first" }),
      platform.say({ thread: unknown.thread, text: "second", subtype: "thread_broadcast" }),
    ];
    const missed = [platform.say({ thread: ancient.thread, text: "more" }), ...replies];
    missed.push(platform.say({ channel: "D1", text: "hi" }));
    state.planned["conversations.history"] = [(c) => c.text("", 502), (c) => c.text("", 429, { "retry-after": "1" })];

    await listen();
    await commentEvent(missed.at(-1)!.thread, missed.at(-1)!.commentId);
    const comments = context.events.filter((event) => event.type === "comment");
    t.expect(comments.map(({ thread, comment }) => ({ thread, commentId: comment.id }))).toEqual(missed);
    t.expect((await event("comment_edited")).comment.body).toBe(`${BOT_MENTION} now for you`);
  });

  test("a timer finds what was never pushed, but not a channel's past when the bot joins it", async (t) => {
    const { platform, context, ...h } = await startHarness(() => startLoopbackSlack({ poll: "200ms" }), t);
    const { state, nextTs } = platform.api;
    platform.setPush(false);
    context.know("slack:CLEFT/1.000100", "slack:CLEFT");
    await h.listen();
    await t.expect.poll(() => context.cursors.get("channel:D1")).toBeDefined();
    platform.say({ channel: "C3", ts: nextTs(1_800_000), text: "<@UBOT> long before the invitation" });
    state.channels.push("C3");
    const { thread, commentId } = platform.say({ channel: "C3", text: "<@UBOT> welcome" });
    await h.commentEvent(thread, commentId);
    t.expect(new Set(context.events.map((event) => event.thread))).toEqual(new Set([thread]));
  });

  test("channels are listed another way where the usual one is refused", async (t) => {
    const { platform, listen, commentEvent } = await startHarness(startLoopbackSlack, t);
    const { state } = platform.api;
    state.planned["users.conversations"] = [(c) => c.json({ ok: false, error: "unknown_method" })];
    const { thread, commentId } = await platform.mention("missed");
    await listen();
    await commentEvent(thread, commentId);
    t.expect(state.calls.filter(({ args }) => args.channel === "COTHER")).toEqual([]);
  });

  test("a long sweep stays under the rate limit, holds up no push, and stops at once", async (t) => {
    const { platform, context, listen, mentioned } = await startHarness(startLoopbackSlack, t);
    for (let n = 0; n < 45; n++) platform.say({ thread: platform.say({ text: "A topic" }).thread, text: "A reply" });
    const stop = await listen();
    await t.expect.poll(() => context.events.length).toBeGreaterThanOrEqual(45 + 40);
    await mentioned();
    await stop();
    t.expect(platform.api.state.calls.filter(({ method }) => method === "conversations.replies")).toHaveLength(40);
    t.expect(await context.cursors.get("channel:C1")).toBe(context.firstStartedAt);
  });
});
