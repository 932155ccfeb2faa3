import { describe, test } from "vitest";
import { startHarness } from "../harness.ts";
import { startLoopbackSlack } from "./loopback-slack.ts";

const files = [{ name: "shot.png", base64: Buffer.from([0x89, 0, 0xff]).toString("base64") }];

describe.concurrent("posts", () => {
  test("a reply has the agent's name and avatar, and text for the notification", async (t) => {
    const { platform, connector, newPost } = await startHarness(startLoopbackSlack, t);
    const { thread } = await platform.mention("hello");
    await connector.post(newPost(thread, "Done."));
    t.expect(platform.ownMessages(thread)).toMatchObject([{ username: "coder", icon: ":robot_face:", text: "Done." }]);
  });

  test("without the optional scopes it still answers, and shows the name in the text", async (t) => {
    const withoutScopes = [
      "chat:write.customize",
      "reactions:write",
      "usergroups:read",
      "channels:read",
      "files:read",
      "files:write",
    ];
    const { platform, connector, ...h } = await startHarness(() => startLoopbackSlack({ withoutScopes }), t);
    await h.listen();
    const { thread, comment } = await h.mentioned();
    t.expect(await connector.access(comment.author, "slack:C1")).toMatchObject({ trusted: true, groups: [] });
    await connector.acknowledge(thread, comment.id);
    t.expect(connector.attaches).toBe(false);
    await connector.post(h.newPost(thread, "Done.", { files }));
    t.expect(platform.posts(thread)[0]!.text).toMatch(/^\*\*coder\*\*\n\nDone\..*could not be attached.*files:write/s);
    await t.expect(connector.download!(`${platform.api.url}/files-pri/F0/a`)).rejects.toThrow("files:read");
  });

  test("files are shared once, though their post is tried twice", async (t) => {
    const { platform, connector, newPost } = await startHarness(startLoopbackSlack, t);
    const { thread } = await platform.mention("hello");
    const post = newPost(thread, "Here it is.", { files });
    platform.failNextPost("rate_limit");
    await t.expect(connector.post(post)).rejects.toMatchObject({ kind: "rate_limited" });
    t.expect(await connector.findPost(post)).toBeUndefined();
    await connector.post(post);
    t.expect(platform.ownMessages(thread)).toMatchObject([{ files: [{ name: "shot.png" }] }, { text: "Here it is." }]);
    t.expect([...platform.api.state.files.get("F0")!.content!]).toEqual([0x89, 0, 0xff]);
  });

  test("Markdown that Slack cannot turn into blocks arrives as text", async (t) => {
    const { platform, connector, newPost } = await startHarness(startLoopbackSlack, t);
    const { thread } = await platform.mention("hello");
    const post = newPost(thread, "# A heading\n\n".repeat(60));
    await connector.post(post);
    t.expect(platform.ownMessages(thread)).toMatchObject([{ blocks: [], text: post.text }]);
  });

  test("a status of many bytes can still be edited", async (t) => {
    const { platform, connector, newPost } = await startHarness(startLoopbackSlack, t);
    const { thread } = await platform.mention("hello");
    const id = await connector.post(newPost(thread, "working"));
    await connector.status!.edit(id, newPost(thread, "語".repeat(3000)));
    t.expect(platform.posts(thread)).toEqual([{ id, text: "語".repeat(3000) }]);
  });

  test("opening a thread again with the same key gives the same thread", async (t) => {
    const { platform, connector, newPost } = await startHarness(startLoopbackSlack, t);
    const open = (post = first) => connector.openThread!("slack:C2", "Triage <!channel>", post);
    const first = newPost("", "Nothing is on fire.");
    platform.failNextPost("drop");
    await t.expect(open()).rejects.toMatchObject({ kind: "unavailable" });
    const { ref } = await open();
    const [message, ...others] = platform.api.state.messages;
    t.expect({ ref, others }).toEqual({ ref: `slack:C2/${message.ts}`, others: [] });
    t.expect(message.blocks[0].text).toMatch(/^\*\*Triage .*\*\*\n\nNothing is on fire\.$/);
    t.expect(platform.pings(message.blocks[0].text)).toBe(false);
    t.expect((await open(newPost("", "Nothing is on fire."))).ref).not.toBe(ref);
  });
});
