import fc from "fast-check";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { describe, test } from "vitest";
import { markerOf, nonceOf, splitKey } from "../../../connectors/discord/post-keys.ts";
import { startHarness } from "../harness.ts";
import { startDiscord } from "./loopback.ts";

async function start(t) {
  const h = await startHarness(startDiscord, t);
  await h.listen();
  return { ...h, discord: h.platform };
}

describe.concurrent("posts on Discord", () => {
  test("the first posts open one thread, named after the mention, even from another bot process", async (t) => {
    const { discord, context, mentioned, newPost } = await start(t);
    const { thread, comment } = await mentioned(`x${"🎉".repeat(60)}`);
    t.expect(discord.channels.has(comment.id)).toBe(false);
    const other = discord.createConnector(context);
    await other.connect();
    await Promise.all(["a", "b"].map((text) => other.post(newPost(thread, text, { replyTo: comment.id }))));
    t.expect(discord.channels.get(comment.id).name).toBe(`x${"🎉".repeat(49)}`);
    t.expect(
      discord
        .posts(thread)
        .map(({ text }) => text)
        .sort(),
    ).toEqual(["🤖 **coder**\na", "🤖 **coder**\nb"]);
  });

  test("where it may not open a thread, it replies in the channel, and its button still works", async (t) => {
    const { discord, connector, mentioned, newPost, event } = await start(t);
    discord.general.noThreads = true;
    const { thread, comment } = await mentioned();
    const post = newPost(thread, "working", { kind: "status", buttons: [{ label: "Stop", action: "stop" }] });
    const id = await connector.post(post);
    t.expect(discord.messageOf(id)).toMatchObject({
      channel_id: discord.general.id,
      referenced_message: { id: comment.id },
    });
    t.expect(await connector.findPost(post)).toBe(id);
    discord.click(id);
    t.expect((await event("action")).thread).toBe(thread);
  });

  test("a click is an action, answered once it is stored; the last edit removes the button", async (t) => {
    const { discord, connector, mentioned, newPost, event } = await start(t);
    const { thread } = await mentioned();
    const post = newPost(thread, "working", { kind: "status", buttons: [{ label: "Stop", action: "stop:1" }] });
    const id = await connector.post(post);
    const click = discord.click(id, discord.users.outsider);
    t.expect(await event("action")).toMatchObject({ thread, id: click, action: "stop:1", actor: { name: "gus" } });
    await t.expect.poll(() => discord.rest.answeredClicks.has(click)).toBe(true);
    await connector.status!.edit(id, { ...post, buttons: undefined });
    t.expect(discord.messageOf(id).components).toEqual([]);
  });

  test("a post sent twice is stored once, and is found after its nonce has lapsed and 100 more messages", async (t) => {
    const { discord, connector, mentioned, newPost } = await start(t);
    const { thread } = await mentioned();
    const post = newPost(thread, "the answer", { agent: undefined });
    discord.setPush(false);
    for (let n = 0; n < 120; n++) await discord.comment(thread, "chatter");
    const id = await connector.post(post);
    t.expect(await connector.post(post)).toBe(id);
    discord.rest.nonces.clear();
    t.expect(await connector.findPost(post)).toBe(id);
    const comments = await connector.readComments(thread);
    t.expect(comments).toHaveLength(122);
    t.expect(comments.at(-1)).toMatchObject({ id, body: "the answer", postKey: post.key });
  });

  test("a long code block with emoji fits under the longest name, with its fences balanced", async (t) => {
    const { discord, connector, mentioned, newPost } = await start(t);
    const { thread } = await mentioned();
    const code = "🎉👩‍👩‍👧x".repeat(600);
    const agent = { name: `a${"_".repeat(63)}`, avatar: "👩‍👩‍👧‍👧" };
    discord.rest.maxUploadBytes = 0;
    const files = [{ name: "too-large.txt", base64: "AA==" }];
    for (const text of connector.format(`\`\`\`js\n${code}\n\`\`\``))
      await connector.post(newPost(thread, "x", { text, agent, files }));
    const pieces = discord.posts(thread).map(({ text }) => /^.+\n```js\n(.+)\n```\n-# Discord refused/.exec(text)![1]!);
    t.expect(pieces.join("")).toBe(code);
    t.expect(pieces.filter((piece) => /\p{Surrogate}/u.test(piece))).toEqual([]);
  });

  test("a mention in code does not ping", async (t) => {
    const { discord, connector, mentioned, newPost } = await start(t);
    const { thread } = await mentioned();
    await connector.post(newPost(thread, `Use \`<@${discord.users.member.id}>\``));
    t.expect(discord.pings(discord.posts(thread)[0]!.text)).toBe(false);
  });

  test("files are attached, in a direct message too", async (t) => {
    const { discord, connector, newPost } = await start(t);
    const thread = `discord:${discord.addDirect(discord.users.member).id}`;
    await connector.post(newPost(thread, "here", { files: [{ name: "report.txt", base64: btoa("all good") }] }));
    const [file] = (await connector.readComments(thread))[0]!.files!;
    t.expect([file!.name, Buffer.from(await connector.download!(file!.url)).toString()]).toEqual([
      "report.txt",
      "all good",
    ]);
  });

  test("files are attached whichever library's undici has set the process's dispatcher", async (t) => {
    const { connector, mentioned, newPost } = await start(t);
    const { thread } = await mentioned();
    const earlier = getGlobalDispatcher();
    setGlobalDispatcher(new Agent());
    t.onTestFinished(() => setGlobalDispatcher(earlier));
    await connector.post(newPost(thread, "here", { files: [{ name: "report.txt", base64: btoa("all good") }] }));
    t.expect((await connector.readComments(thread)).at(-1)!.files).toMatchObject([{ name: "report.txt" }]);
  });

  test.for([
    ["channel", 0],
    ["forum", 15],
  ])("opening a thread twice with one key in a %s opens one", async ([, type], t) => {
    const { discord, connector, newPost } = await start(t);
    const source = `discord:${discord.addChannel({ type }).id}`;
    const post = newPost("", "the report");
    await connector.openThread!(source, "Daily triage", post);
    discord.rest.nonces.clear();
    const snapshot = await connector.openThread!(source, "Daily triage", post);
    t.expect(snapshot).toMatchObject({ source, title: "Daily triage" });
    t.expect(discord.messages).toHaveLength(1);
    t.expect(await connector.readComments(snapshot.ref)).toMatchObject([{ postKey: post.key }]);
  });

  test("any key fits a nonce and comes back out of a message", ({ expect }) => {
    const survives = fc.property(fc.uuid(), fc.string(), (key, text) => {
      expect(nonceOf(key).length).toBeLessThanOrEqual(25);
      expect(splitKey(`${text} ${markerOf(key)}`)).toEqual({ text, key });
    });
    fc.assert(survives, { seed: 1 });
  });
});
