import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type { Reply } from "../../support/model.ts";
import { tokensOf } from "./conformance.ts";
import { type CliPair, hasSandbox, openCliPair } from "./pair.ts";

const RESET = Math.floor(Date.now() / 1000) + 7200;
const refusal = (status: number, type: string, message: string, code?: string): Reply => ({
  status,
  error: { type, message, ...(code && { code }) },
});

const CLIS = {
  claude: {
    env: { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy-subscription" },
    overflow: refusal(400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum"),
    credit: refusal(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    quota: {
      status: 429,
      error: { type: "rate_limit_error", message: "Rate limited" },
      headers: {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": `${RESET}`,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
      },
    },
  },
  codex: {
    env: {},
    overflow: refusal(
      400,
      "invalid_request_error",
      "Your input exceeds the context window.",
      "context_length_exceeded",
    ),
    credit: refusal(429, "insufficient_quota", "Please check your plan and billing details.", "insufficient_quota"),
    quota: {
      status: 429,
      error: { type: "usage_limit_reached", message: "The usage limit has been reached", resets_at: RESET },
      headers: { "x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": `${RESET}` },
    },
  },
};

describe.skipIf(!hasSandbox).each(["claude", "codex"] as const)("%s", (name) => {
  let pair: CliPair;
  beforeAll(async () => {
    pair = await openCliPair(name);
  });
  afterAll(() => pair.close());

  async function failureAfter(reply: Reply, env = {}) {
    pair.script(() => reply);
    const agent = await pair.start({ env });
    const { result } = await agent.turn("Hello.");
    await agent.process.close();
    return result.state === "failed" ? result.failure : result;
  }

  test.each([
    ["provider_unavailable", refusal(529, "overloaded_error", "Overloaded")],
    ["provider_unavailable", refusal(429, "rate_limit_error", "Slow down")],
    ["overflow", CLIS[name].overflow],
    ["missing", refusal(404, "not_found_error", "model: nonesuch")],
  ])("fails as %s after %j", async (kind, reply) => {
    expect(await failureAfter(reply)).toMatchObject({ kind });
  });

  test("says that the credit is spent, and does not wait for it", async () => {
    const message = expect.stringMatching(/has no credit left: .*(balance|billing)/);
    expect(await failureAfter(CLIS[name].credit)).toEqual({ kind: "error", message });
  });

  test("does not keep trying what it cannot mend", async () => {
    if (name === "claude") {
      const before = pair.model.requests.length;
      const reply = refusal(401, "authentication_error", "invalid x-api-key");
      expect(await failureAfter(reply, { CLAUDE_CODE_MAX_RETRIES: undefined })).toMatchObject({ kind: "login" });
      expect(pair.model.requests.length - before).toBeLessThan(5);
    } else {
      const offline = await openCliPair(name);
      onTestFinished(offline.close);
      await offline.model.stop();
      const { result } = await (await offline.start()).turn("Hello.");
      expect(result).toMatchObject({ failure: { kind: "provider_unavailable" } });
    }
  });

  test("says when its quota resets", async () => {
    expect(await failureAfter(CLIS[name].quota, CLIS[name].env)).toMatchObject({
      kind: "quota",
      resetsAt: RESET * 1000,
    });
  });

  test("counts the usage of a turn that is stopped, and gives up a session whose history is refused", async () => {
    pair.script(({ toolResults }) => (toolResults.length > 0 ? new Promise(() => {}) : { shell: "true" }));
    const before = pair.model.requests.length;
    const agent = await pair.start();
    const ended = agent.turn("Start.");
    await expect.poll(() => pair.model.requests.length).toBe(before + 2);
    await agent.process.close();
    const { usage, session } = await ended;
    expect(usage).toMatchObject(tokensOf(1));

    pair.script(() => refusal(400, "invalid_request_error", "messages.3: unexpected block"));
    expect((await (await pair.start({ session })).turn("Go on.")).result).toEqual({ state: "resume_rejected" });
  });
});
