import { describe, test } from "vitest";
import { CODE, PULL, start } from "./start.ts";

describe.concurrent("a post", () => {
  test("that answers an inline comment goes into its review thread, and is found and edited there", async (t) => {
    const { github, store, connector, newPost } = await start(t);
    const pull = store.open({ title: "Pull", pull: PULL });
    const root = store.say(pull, "why?", { kind: "inline", code: CODE });
    const replyTo = github.idOf(store.say(pull, "tell us", { kind: "inline", code: CODE, replyTo: root.id }));
    const post = newPost(github.refOf(pull), "because", { replyTo });
    const id = await connector.post(post);
    t.expect(await connector.findPost(post)).toBe(id);
    await connector.status!.edit(id, { ...post, text: "edited" });
    await connector.acknowledge(post.thread, replyTo);
    t.expect(github.acknowledged(post.thread, replyTo)).toBe(true);
    t.expect((await connector.readComments(post.thread)).at(-1)).toMatchObject({
      id,
      body: "🤖 **coder**\n\nedited",
      replyTo: `inline-${root.id}`,
      postKey: post.key,
    });
  });

  test("whose review thread is gone lands in the conversation", async (t) => {
    const { github, store, connector, newPost } = await start(t);
    const post = newPost(github.refOf(store.open({ title: "Pull", pull: PULL })), "because", { replyTo: "inline-1" });
    const id = await connector.post(post);
    t.expect(store.comments).toMatchObject([{ kind: "comment", id: Number(id) }]);
    t.expect(await connector.findPost(post)).toBe(id);
  });

  test("of the greatest length fits with the longest name and an image", async (t) => {
    const { github, connector, newPost } = await start(t);
    const { thread } = await github.mention("hello");
    const agent = { name: "a".repeat(64), avatar: `https://example.com/"><b>${"x".repeat(900)}.png` };
    for (const text of connector.format("y".repeat(70_000)))
      await connector.post(newPost(thread, "-", { text, agent }));
    t.expect(github.posts(thread)[0]!.text).toMatch(/^<img src="[^"<>]+" width="20"/);
    t.expect(
      github
        .posts(thread)
        .flatMap(({ text }) => text.match(/y{2,}/))
        .join(""),
    ).toHaveLength(70_000);
  });

  test("by an App arrives without its image, and says why", async (t) => {
    const { github, connector, newPost } = await start(t, { login: "app" });
    const { thread } = await github.mention("hello");
    await connector.post(newPost(thread, "See.", { files: [{ name: "shot.png", base64: "iQ==" }] }));
    t.expect(github.posts(thread)[0]!.text).toMatch(/See\.\n\n`shot.png` could not be attached.*not from every App/);
  });

  test("is not sent while GitHub's wait lasts, though reads go on", async (t) => {
    const { github, connector, newPost } = await start(t);
    const { thread } = await github.mention("hello");
    const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${Math.floor(Date.now() / 1000) + 900}` };
    github.intercept(() => Response.json({ message: "API rate limit exceeded" }, { status: 403, headers }));
    const first = await connector.post(newPost(thread, "one")).catch((error) => error);
    github.intercept(() => undefined);
    t.expect(first.retryAfterMs).toBeGreaterThan(600_000);
    await t.expect(connector.post(newPost(thread, "two"))).rejects.toMatchObject({ kind: "rate_limited" });
    t.expect(await connector.readComments(thread)).toHaveLength(1);
  });

  test("goes out although reactions and status edits have used up their share", async (t) => {
    const { github, connector, newPost } = await start(t, { config: { pace: true } });
    const { thread } = await github.mention("hello");
    const outcomes = await Promise.allSettled(Array.from({ length: 100 }, () => connector.acknowledge(thread)));
    t.expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(28);
    const id = await connector.post(newPost(thread, "the answer"));
    await t.expect(connector.status!.edit(id, newPost(thread, "x"))).rejects.toMatchObject({ kind: "rate_limited" });
  });
});

test.concurrent("a pasted upload is fetched with the token only for a private repository", async (t) => {
  for (const hidden of [true, false]) {
    const { github, connector } = await start(t, { repos: [{ name: "Acme/Shop", private: hidden }] });
    const { thread } = await github.mention("see https://example.com/user-attachments/files/1/a.log");
    await github.attach(thread, { name: "crash log.txt", content: Buffer.from("boom") });
    const files = (await connector.readComments(thread)).flatMap((comment) => comment.files!);
    t.expect(files).toMatchObject([{ name: "crash log.txt" }]);
    const fetched = await connector.download!(files[0]!.url).then(String, (error) => error.kind);
    t.expect(fetched).toBe(hidden ? "boom" : "not_found");
    await t.expect(connector.download!(`${github.url}/api/v3/user`)).rejects.toMatchObject({ kind: "refused" });
  }
});
