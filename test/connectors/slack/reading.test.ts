import { test } from "vitest";
import { startHarness } from "../harness.ts";
import { startLoopbackSlack } from "./loopback-slack.ts";

test.concurrent("a long thread is read in the end, though Slack gives one page at a time", async (t) => {
  const { platform, connector } = await startHarness(startLoopbackSlack, t);
  const { thread } = await platform.mention("hello");
  const said = Array.from({ length: 20 }, (_, index) => `reply ${index}`);
  for (const text of said) await platform.comment(thread, text);
  platform.api.state.rationed = true;
  const read = () => connector.readComments(thread).catch((error) => error);
  let result = await read();
  t.expect(result).toMatchObject({ kind: "rate_limited", retryAfterMs: 60_000 });
  for (let attempt = 0; attempt < 20 && result instanceof Error; attempt++) result = await read();
  t.expect(result.slice(1).map(({ body }) => body)).toEqual(said);
});

test.concurrent("a thread that the token may not read is refused for good, so no mention waits for it", async (t) => {
  const { platform, connector } = await startHarness(startLoopbackSlack, t);
  const { thread } = await platform.mention("hello");
  for (const error of ["missing_scope", "not_allowed_token_type"]) {
    platform.api.state.planned["conversations.replies"] = [(c) => c.json({ ok: false, error })];
    await t.expect(connector.readComments(thread)).rejects.toMatchObject({ kind: "refused" });
  }
});
