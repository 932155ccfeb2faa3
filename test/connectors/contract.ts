import { describe, type TestContext, test } from "vitest";
import { UserError } from "../../core/errors.ts";
import { BOT_MENTION } from "../../core/mention-links.ts";
import { parseRef } from "../../core/refs.ts";
import { startHttpServer } from "../support/http-server.ts";
import { fakeContext, longReply, startHarness } from "./harness.ts";
import type { LoopbackPlatform } from "./loopback.ts";

type Harness = Awaited<ReturnType<typeof startHarness>> & Pick<TestContext, "expect" | "onTestFinished">;
type Part = keyof typeof PARTS;

/**
 * What the bot relies on in every connector. Each test starts a platform of its own.
 * `without` names parts that a platform lacks; `only` runs just some, as for a second way to connect.
 */
export function connectorContract(
  name: string,
  start: () => Promise<LoopbackPlatform>,
  { without = [], only = Object.keys(PARTS) as Part[] }: { without?: Part[]; only?: Part[] } = {},
) {
  describe.concurrent(`${name} keeps the connector contract`, () => {
    for (const part of only.filter((part) => !without.includes(part)))
      for (const [title, run] of Object.entries(PARTS[part]))
        test(title, async ({ expect, onTestFinished }) => {
          await run({ ...(await startHarness(start, { expect, onTestFinished })), expect, onTestFinished });
        });
  });
}

const unknownOutcome = (fault: "server_error" | "drop" | "hang") =>
  async function postsOnce({ platform, connector, listen, mentioned, newPost, expect }: Harness) {
    await listen();
    const { thread } = await mentioned();
    const post = newPost(thread, "only once");
    platform.failNextPost(fault);
    await expect(connector.post(post)).rejects.toMatchObject({ kind: "unavailable" });
    expect(platform.posts(thread)).toHaveLength(1);
    expect(await connector.findPost(post)).toBe(platform.posts(thread)[0]!.id);
  };

const PARTS = {
  login: {
    async "a login that may do everything shows its account and no gap"({ connector, expect }) {
      expect(await connector.inspect()).toEqual({ account: expect.stringMatching(/crewline|UBOT/i), gaps: [] });
    },
    async "a wrong or missing token is reported by its variable"({ platform, expect }) {
      for (const value of ["wrong-token", undefined]) {
        const context = fakeContext({ ...platform.env, [platform.tokenVariable]: value });
        const error = await (async () => platform.createConnector(context).connect())().catch((error) => error);
        expect(error).toBeInstanceOf(UserError);
        expect(error.message).toContain(platform.tokenVariable);
        expect(error.message).not.toContain("wrong-token");
      }
    },
    async "a revoked token fails a post as a login fault"({ platform, connector, listen, mentioned, newPost, expect }) {
      await listen();
      const { thread } = await mentioned();
      platform.revokeToken();
      await expect(connector.post(newPost(thread, "hello"))).rejects.toMatchObject({ kind: "auth" });
    },
  },

  events: {
    async "a mention is a comment with the bot's link, in a thread with a canonical ref"(h) {
      await h.listen();
      const { thread, comment, snapshot } = await h.mentioned("fix the parser 🎉");
      h.expect(parseRef(thread)).toBe(thread);
      h.expect(snapshot.ref).toBe(thread);
      h.expect(comment.body.trim()).toBe(`${BOT_MENTION} fix the parser 🎉`);
      h.expect(comment.author.id).toMatch(new RegExp(`^${h.connector.platform}:.`));
      h.expect(comment.author.own || comment.author.bot).toBeFalsy();
      h.expect(Math.abs(Date.parse(comment.createdAt) - Date.now())).toBeLessThan(120_000);
      h.expect(await h.connector.readThread(thread)).toMatchObject({ ref: thread, source: snapshot.source });
    },
    async "a comment reads the same in its event and in the paged history, oldest first"(h) {
      await h.listen();
      const { thread } = await h.mentioned();
      const ids: string[] = [];
      for (let n = 0; n < 12; n++) ids.push(await h.platform.comment(thread, `comment ${n}`));
      const history = (await h.connector.readComments(thread)).filter(({ id }) => ids.includes(id));
      h.expect(history.map(({ id }) => id)).toEqual(ids);
      for (const { id, body, author } of history)
        h.expect((await h.commentEvent(thread, id)).comment).toMatchObject({ body, author: { id: author.id } });
    },
  },

  trust: {
    async "a member is trusted and an outsider is not"({ connector, listen, mentioned, expect }) {
      await listen();
      for (const by of ["member", "outsider"] as const) {
        const { comment, snapshot } = await mentioned("hello", { by });
        expect((await connector.access(comment.author, snapshot.source)).trusted).toBe(by === "member");
      }
    },
  },

  edits: {
    async "an edit carries the comment's id and new text"({ platform, listen, mentioned, expect, ...h }) {
      await listen();
      const { thread } = await mentioned();
      const id = await platform.comment(thread, "first");
      await h.commentEvent(thread, id);
      await platform.edit(thread, id, "second", { mention: true });
      const edit = await h.event("comment_edited", ({ comment }) => comment.id === id);
      expect(edit.thread).toBe(thread);
      expect(edit.comment.body.trim()).toBe(`${BOT_MENTION} second`);
    },
  },

  deletes: {
    async "a deleted comment is reported in its thread"({ platform, listen, mentioned, expect, ...h }) {
      await listen();
      const { thread } = await mentioned();
      const commentId = await platform.comment(thread, "oops");
      await h.commentEvent(thread, commentId);
      await platform.remove(thread, commentId);
      expect(await h.event("comment_deleted")).toMatchObject({ thread, commentId });
    },
  },

  catchUp: {
    async "what was said while it was down is found, on every page"({ platform, listen, mentioned, expect, ...h }) {
      const stop = await listen();
      const { thread } = await mentioned();
      await stop();
      platform.setPush(false);
      const missed = [{ thread, commentId: await platform.comment(thread, "a follow-up") }];
      for (let n = 0; n < 12; n++) missed.push(await platform.mention(`missed ${n}`));
      await h.restart();
      for (const { thread, commentId } of missed) expect(await h.commentEvent(thread, commentId)).toBeDefined();
    },
    async "nothing from before the first start is emitted"({ platform, context, expect, ...h }) {
      context.firstStartedAt = new Date(Date.now() - 10_000).toISOString();
      platform.setPush(false);
      const old = await platform.mention("too early", { agoMs: 30_000 });
      const fresh = await platform.mention("in time");
      const stop = await h.restart();
      await h.commentEvent(fresh.thread, fresh.commentId);
      await stop();
      expect(context.events.filter(({ thread, type }) => thread === old.thread && type === "comment")).toEqual([]);
    },
    async "the cursor does not pass an event that could not be stored"({ platform, context, expect, ...h }) {
      platform.setPush(false);
      const { thread, commentId } = await platform.mention("do not lose me", { agoMs: 1_800_000 });
      await platform.mention("a later one");
      let refusals = 0;
      context.beforeStore = async (event) => {
        if (event.thread === thread) throw new Error(`the database is away (${++refusals})`);
      };
      const controller = new AbortController();
      const listening = h.connector.listen(controller.signal, () => {});
      await expect.poll(() => refusals).toBeGreaterThan(0);
      controller.abort();
      await listening;
      context.beforeStore = async () => {};
      await h.restart();
      await h.commentEvent(thread, commentId);
    },
  },

  confirmation: {
    async "a push is confirmed only once its event is stored"({ platform, context, connector, expect, ...h }) {
      await h.listen();
      const { thread } = await h.mentioned();
      const waiting: (() => void)[] = [];
      context.beforeStore = (event) =>
        new Promise((store) => (JSON.stringify(event).includes("hold on") ? waiting.push(store) : store()));
      const id = await platform.comment(thread, "hold on", { mention: true });
      await expect.poll(() => waiting.length).toBeGreaterThan(0);
      // A round trip gives an early confirmation the time to arrive.
      await connector.readComments(thread);
      const confirmedEarly = platform.confirmed!(thread, id);
      context.beforeStore = async () => {};
      for (const store of waiting) store();
      expect(confirmedEarly).toBe(false);
      await expect.poll(() => platform.confirmed!(thread, id)).toBe(true);
    },
  },

  posts: {
    async "a post is found by its key, and reads back as the bot's own"({ platform, connector, expect, ...h }) {
      await h.listen();
      const { thread } = await h.mentioned();
      for (let n = 0; n < 7; n++) await platform.comment(thread, `comment ${n}`);
      const post = h.newPost(thread, "the answer");
      expect(await connector.findPost(post)).toBeUndefined();
      const id = await connector.post(post);
      expect(platform.posts(thread)).toEqual([{ id, text: expect.stringContaining("the answer") }]);
      expect(await connector.findPost(post)).toBe(id);
      expect(await connector.findPost(h.newPost(thread, "the answer"))).toBeUndefined();
      expect((await connector.readComments(thread)).at(-1)).toMatchObject({ id, author: { own: true } });
    },
    async "a 100 KB reply arrives whole and in order"({ platform, connector, listen, mentioned, newPost, expect }) {
      await listen();
      const { thread } = await mentioned();
      const { markdown, words, wordsIn } = longReply(100_000);
      for (const text of connector.format(markdown)) await connector.post(newPost(thread, "x", { text }));
      expect(platform.posts(thread).flatMap(({ text }) => wordsIn(text))).toEqual(words);
    },
  },

  status: {
    async "a status message is edited in place"({ platform, connector, listen, mentioned, newPost, expect }) {
      await listen();
      const { thread } = await mentioned();
      const post = newPost(thread, "working", { kind: "status", buttons: [{ label: "Stop", action: "stop" }] });
      const id = await connector.post(post);
      await connector.status!.edit(id, newPost(thread, "finished", { kind: "status", key: post.key }));
      expect(platform.posts(thread)).toEqual([{ id, text: expect.stringContaining("finished") }]);
      expect(await connector.findPost(post)).toBe(id);
    },
  },

  reactions: {
    async "acknowledging twice is harmless"({ platform, connector, listen, mentioned, expect }) {
      await listen();
      const { thread, comment } = await mentioned();
      expect(platform.acknowledged(thread, comment.id)).toBe(false);
      await connector.acknowledge(thread, comment.id);
      await connector.acknowledge(thread, comment.id);
      expect(platform.acknowledged(thread, comment.id)).toBe(true);
    },
  },

  faults: {
    "a post that gets no answer is not resent, and is found": unknownOutcome("hang"),
    "a post whose connection drops is not resent, and is found": unknownOutcome("drop"),
    "a post that gets a 502 is not resent, and is found": unknownOutcome("server_error"),
    async "a rate limit says how long to wait, and a refusal is final"({ platform, connector, expect, ...h }) {
      await h.listen();
      const { thread } = await h.mentioned();
      const post = h.newPost(thread, "hello");
      platform.failNextPost("refuse");
      await expect(connector.post(post)).rejects.toMatchObject({ kind: "refused" });
      platform.failNextPost("rate_limit");
      const error = await connector.post(post).catch((error) => error);
      expect(error.kind).toBe("rate_limited");
      expect(error.retryAfterMs).toBeGreaterThan(0);
      expect(platform.posts(thread)).toEqual([]);
    },
  },

  pastedKeys: {
    async "a key in someone else's comment is not the bot's post"({ platform, connector, expect, ...h }) {
      await h.listen();
      const { thread } = await h.mentioned();
      const post = h.newPost(thread, "the answer");
      const id = await connector.post(post);
      platform.disown(thread, id);
      expect(await connector.findPost(post)).toBeUndefined();
      expect((await connector.readComments(thread)).find((comment) => comment.id === id)!.author.own).toBeFalsy();
    },
  },

  pings: {
    async "an agent's text pings nobody, but a member link does"({ platform, connector, expect, ...h }) {
      await h.listen();
      const { thread, comment } = await h.mentioned();
      const noise = "@everyone @here @channel <!channel> <!subteam^S1> <@U1> <@&1> <@1> @octocat @acme/team";
      await connector.post(h.newPost(thread, `${noise} [@qa](mention://agent/qa) [@all](mention://all/all)`));
      await connector.post(h.newPost(thread, `[@Ada](mention://member/${comment.author.id}) please look`));
      expect(platform.posts(thread).map(({ text }) => platform.pings(text))).toEqual([false, true]);
    },
  },

  downloads: {
    async "a file is downloaded from the platform, and from no other host"({ platform, connector, expect, ...h }) {
      await h.listen();
      const { thread } = await h.mentioned();
      const content = Uint8Array.from([0x89, 0x50, 0, 0xff, 0x0d, 0x0a]);
      const { comment } = await h.commentEvent(thread, await platform.attach!(thread, { name: "shot.png", content }));
      expect(comment.files).toMatchObject([{ name: "shot.png" }]);
      const { url } = comment.files![0]!;
      expect([...(await connector.download!(url))]).toEqual([...content]);

      const stranger = await startHttpServer();
      h.onTestFinished(stranger.close);
      let requests = 0;
      stranger.app.all("*", (c) => c.text(`request ${++requests}`));
      await expect(connector.download!(stranger.url + new URL(url).pathname)).rejects.toMatchObject({
        kind: "refused",
      });
      expect(requests).toBe(0);
    },
  },
} satisfies Record<string, Record<string, (harness: Harness) => Promise<void>>>;
