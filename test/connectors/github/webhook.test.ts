import { createRequire } from "node:module";
import { describe, type TestContext, test } from "vitest";
import { BOT_MENTION } from "../../../core/mention-links.ts";
import { parseRef } from "../../../core/refs.ts";
import { signedWebhook } from "./loopback-github.ts";
import { start } from "./start.ts";

const definitions: { name: string; examples: any[] }[] = createRequire(import.meta.url)("@octokit/webhooks-examples");
const exampleOf = (name: string, action: string) =>
  structuredClone(definitions.find((event) => event.name === name)!.examples.find((one) => one.action === action));

async function startReceiver(t: TestContext) {
  const repos = ["Codertocat/Hello-World", "octo-org/octo-repo"].map((name) => ({ name, private: false }));
  const { connector, context } = await start(t, { repos });
  async function receive(name: string, payload: unknown) {
    const { status } = await connector.webhook!(signedWebhook(name, JSON.stringify(payload)));
    return { status, events: context.events.splice(0) as any[] };
  }
  return { connector, context, receive };
}

describe.concurrent("GitHub's published payloads", () => {
  test("are all accepted, and only those about threads give events", async (t) => {
    const { receive } = await startReceiver(t);
    const types: Record<string, Set<string>> = {};
    for (const { name, examples } of definitions)
      for (const example of examples) {
        const { status, events } = await receive(name, example);
        t.expect(status, `${name}.${example.action}`).toBe(200);
        for (const event of events) {
          t.expect(parseRef(event.thread)).toBe(event.snapshot?.ref ?? event.thread);
          types[name] = (types[name] ?? new Set()).add(event.type);
        }
      }
    const ofComments = new Set(["comment", "comment_edited", "comment_deleted"]);
    t.expect(types).toEqual({
      issues: new Set(["thread_changed", "thread_deleted"]),
      pull_request: new Set(["thread_changed"]),
      issue_comment: ofComments,
      pull_request_review_comment: ofComments,
    });
  });

  test("give a mention, its place in the code and the pull request's head", async (t) => {
    const { receive } = await startReceiver(t);
    const payload = exampleOf("pull_request_review_comment", "created");
    payload.comment.body = "@crewline-bot fix this";
    t.expect((await receive("pull_request_review_comment", payload)).events).toMatchObject([
      {
        thread: "github:codertocat/hello-world#2",
        comment: {
          id: "inline-284312630",
          author: { id: "github:codertocat", name: "Codertocat", bot: false, own: false },
          body: `${BOT_MENTION} fix this`,
          code: { path: "README.md", hunk: "@@ -1 +1 @@\n-# Hello-World" },
        },
        snapshot: {
          kind: "pull_request",
          public: true,
          pull: { repo: "https://github.com/Codertocat/Hello-World.git", branch: "changes", fork: false },
        },
      },
    ]);
  });

  test("do not pass a second comment off as the first, though their count leaves it out", async (t) => {
    const { receive } = await startReceiver(t);
    const payload = exampleOf("issue_comment", "created");
    await receive("issues", { ...payload, action: "opened" });
    t.expect((await receive("issue_comment", payload)).events[0].history).toEqual([]);
    payload.issue.comments++;
    t.expect((await receive("issue_comment", payload)).events[0].history).toBeUndefined();
  });

  test("give a review's text and an agent's label", async (t) => {
    const { receive } = await startReceiver(t);
    const review = exampleOf("pull_request_review", "submitted");
    review.review.body = "Needs a test";
    t.expect((await receive("pull_request_review", review)).events).toMatchObject([
      { comment: { id: "review-237895671", body: "Needs a test", createdAt: "2019-05-15T15:20:38.000Z" } },
    ]);
    const labeled = exampleOf("issues", "labeled");
    labeled.label.name = "agent:coder";
    t.expect((await receive("issues", labeled)).events[0]).toMatchObject({ type: "assigned", name: "coder" });
  });
});

describe.concurrent("the webhook", () => {
  const body = JSON.stringify(exampleOf("issue_comment", "created"));

  test("refuses a wrong, missing or stale signature", async (t) => {
    const { connector, context } = await startReceiver(t);
    const unsigned = signedWebhook("issue_comment", body);
    unsigned.headers.delete("x-hub-signature-256");
    const altered = new Request(signedWebhook("issue_comment", body), { body: `${body} ` });
    for (const request of [signedWebhook("issue_comment", body, { secret: "another" }), unsigned, altered]) {
      const response = await connector.webhook!(request);
      t.expect([response.status, await response.text()]).toEqual([401, t.expect.stringContaining("WEBHOOK_SECRET")]);
    }
    t.expect(context.events).toEqual([]);
  });

  test("takes GitHub's default form encoding", async (t) => {
    const { connector, context } = await startReceiver(t);
    const form = new URLSearchParams({ payload: body }).toString();
    await connector.webhook!(signedWebhook("issue_comment", form, { type: "application/x-www-form-urlencoded" }));
    t.expect(context.events).toMatchObject([{ type: "comment" }]);
  });

  test("answers 400 to what it cannot read and 503 to what it cannot store", async (t) => {
    const { connector, context, receive } = await startReceiver(t);
    t.expect((await connector.webhook!(signedWebhook("issues", "{"))).status).toBe(400);
    t.expect((await receive("issue_comment", { ...JSON.parse(body), comment: null })).status).toBe(400);
    context.beforeStore = () => Promise.reject(new Error("the database is away"));
    t.expect((await receive("issue_comment", JSON.parse(body))).status).toBe(503);
  });

  test("does not exist without a secret", async (t) => {
    t.expect((await start(t, { webhooks: false })).connector.webhook).toBeUndefined();
  });
});
