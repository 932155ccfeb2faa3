import { expect, test } from "vitest";
import { claude } from "../../../daemon/providers/clis/claude.ts";
import { classify, classifyExit } from "../../../daemon/providers/failures.ts";

test.each([
  ["login", "Invalid API key · Please run /login"],
  ["login", "401 Bad key given"],
  ["login", "API key not valid. Please pass a valid API key.", 400],
  ["login", "Your access token could not be refreshed. Please log out and sign in again."],
  ["quota", "You've hit your usage limit.", 429],
  ["quota", "You have exhausted your daily quota on this model.", 429],
  ["error", "You exceeded your current quota, please check your plan and billing details.", 429],
  ["overflow", "This model's maximum context length is 128000 tokens.", 400],
  ["overflow", "The input token count (1200000) exceeds the maximum number of tokens allowed", 400],
  ["missing", "The model `gpt-9` does not exist or you do not have access to it."],
  ["iteration_limit", "Reached maximum number of turns (10)"],
  ["provider_unavailable", "slow down", 429],
  ["provider_unavailable", "Request failed (HTTP 503)"],
  ["provider_unavailable", "connect ECONNREFUSED 127.0.0.1:1"],
  ["provider_unavailable", '{"type":"invalid_request_error"}', 500],
  ["history_rejected", "tool_use ids were found without tool_result blocks", 400],
  ["error", "TypeError at main.js:401:12"],
])("%s: %s", (kind, text, status?: number) => {
  const failure = { kind, message: expect.stringContaining(text) };
  expect(classify(claude, { text, status })).toMatchObject({ state: "failed", failure });
});

test("quotes a long report in whole words, so that no secret is cut in half", () => {
  const result: any = classify(claude, { text: `${"word ".repeat(398)}sk-${"secret".repeat(1e6)}` });
  expect(result.failure.message).toMatch(/word …$/);
});

test("blames a signal, not whatever the CLI last logged", () => {
  expect(classifyExit(claude, { signal: "SIGKILL", stderr: "rate limit" })).toMatchObject({
    failure: { kind: "error", message: "Claude Code was ended by SIGKILL: rate limit" },
  });
});
