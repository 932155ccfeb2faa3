import { expect, test, vi } from "vitest";
import { createWorkspace } from "../../support/workspace.ts";
import { platformEndToEnd } from "../end-to-end.ts";
import { signedWebhook, startGitHub } from "./loopback-github.ts";
import { CODE, PULL } from "./start.ts";

// With webhooks and frequent sweeps at once, every event arrives twice.
platformEndToEnd("github", () => startGitHub({ pageSize: 20, config: { poll: "500ms" } }), {
  tracker: true,
  tests(product) {
    /** Waits until a sweep has brought in all that was said so far: a later comment that only a sweep finds is answered. */
    async function swept(thread: string) {
      product.platform.setPush(false);
      await product.platform.comment(thread, "ask9", { mention: true });
      product.platform.setPush(true);
      await vi.waitUntil(() => product.answers(thread).includes("answer9."), { timeout: 45_000 });
    }

    /** How often routing has woken an agent. Runs alone would hide a second wake that merged into another. */
    async function wakes(thread: string) {
      const decisions = await product.workspace.api("GET", `/api/threads/${encodeURIComponent(thread)}/why`);
      return decisions.flatMap(({ targets }: any) => targets).filter(({ run }: any) => run).length;
    }

    test("a wrong token stops the start with one clear message", async () => {
      const { platform } = product;
      const agents = { echo: { provider: "command", command: ["cat"] } };
      const config = { agents, connectors: { github: platform.config } };
      const other = await createWorkspace({ config, env: { GITHUB_TOKEN: "not-the-token" } });
      const served = other.launch("bot");
      expect(await served.exited).toBeGreaterThan(0);
      expect(served.output().match(/.*GITHUB_TOKEN.*/g)).toEqual([expect.stringContaining("Bad credentials")]);
      expect(served.output()).not.toMatch(/not-the-token|\n\s+at /);
      await other.close();
    });

    test("a webhook with a bad signature is refused with one clear message, and a sweep finds its mention", async () => {
      const { platform, workspace, answers } = product;
      platform.setPush(false);
      const { thread } = await platform.mention("ask1");
      platform.setPush(true);
      const comment = platform.store.comments.at(-1)!;
      const happening = { name: "issue_comment", action: "created", user: comment.user, issue: comment.issue };
      const body = JSON.stringify(platform.json.webhook({ ...happening, comment: { ...comment, id: 1 } }));
      const { headers } = signedWebhook("issue_comment", body, { secret: "an-old-secret" });
      const response = await fetch(`${workspace.url}/webhooks/github`, { method: "POST", headers, body });
      expect(response.status).toBe(401);
      await expect.poll(() => workspace.logs().match(/GITHUB_WEBHOOK_SECRET/g)).toHaveLength(1);
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      expect((await workspace.thread(thread)).comments.filter(({ author }) => author.kind === "person")).toHaveLength(
        1,
      );
    });

    test.concurrent("an issue that is opened with both a mention and a label runs once", async ({ expect }) => {
      const { platform, workspace, answers } = product;
      const fields = { title: "Both", body: "@crewline-bot ask1", labels: ["agent:echo", "P0"] };
      const thread = platform.refOf(platform.store.open(fields));
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      await swept(thread);
      expect((await workspace.runs(thread)).map(({ priority }) => priority)).toEqual(["urgent", "urgent"]);
      expect(await wakes(thread)).toBe(2);
    });

    test.concurrent("a mention that is edited into an earlier comment runs once", async ({ expect }) => {
      const { platform, answers } = product;
      // The first sweep to see the comment sees it edited.
      platform.intercept((c) => (c.req.path.endsWith("/issues/comments") ? c.text("Bad Gateway", 502) : undefined));
      const thread = platform.refOf(platform.store.open({ title: "Edited" }));
      const earlier = await platform.comment(thread, "thinking aloud");
      await platform.comment(thread, "ask1", { mention: true });
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      await platform.edit(thread, earlier, "ask2", { mention: true });
      await expect.poll(() => answers(thread)).toContain("answer2.");
      platform.intercept(() => undefined);
      await swept(thread);
      expect(answers(thread)).toEqual(["answer1.", "answer2.", "answer9."]);
      expect(await wakes(thread)).toBe(3);
    });

    test.concurrent("an inline comment is answered in its review thread, where a reply needs no mention", async ({
      expect,
    }) => {
      const { platform, answers } = product;
      const pull = platform.store.open({ title: "Pull", pull: PULL });
      const thread = platform.refOf(pull);
      const root = platform.store.say(pull, "@crewline-bot ask1", { kind: "inline", code: CODE });
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      platform.store.say(pull, "ask2", { kind: "inline", code: CODE, replyTo: root.id });
      await expect.poll(() => answers(thread)).toEqual(["answer1.", "answer2."]);
      expect(platform.posts(thread).filter(({ id }) => !id.startsWith(`inline-${root.id}-`))).toEqual([]);
    });

    test.concurrent("an issue starts when it has left backlog and its blocker is done", async ({ expect }) => {
      const { platform, workspace, answers } = product;
      const { store } = platform;
      const blocker = store.open({ title: "First" });
      const issue = store.open({ title: "Second", body: "ask1", labels: ["status: backlog"] });
      const thread = platform.refOf(issue);
      store.block(issue, blocker);
      store.label(issue, "agent:echo");
      await expect.poll(() => platform.posts(thread)[0]?.text).toContain(platform.refOf(blocker));
      store.setState(blocker, "closed", "completed");
      await swept(platform.refOf(store.open({ title: "Elsewhere" })));
      expect(await workspace.runs(thread)).toEqual([]);
      store.unlabel(issue, "status: backlog");
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      await swept(thread);
      expect(await wakes(thread)).toBe(2);
    });
  },
});
