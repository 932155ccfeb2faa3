import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { HEARTBEAT_MS } from "../../../core/protocol/methods.ts";
import { Link } from "../../../daemon/link/link.ts";
import { log, startScriptedBot, TOKEN } from "../scripted-bot.ts";

test("a link that stops answering heartbeats is replaced", async (context) => {
  const bot = await startScriptedBot(context);
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  context.onTestFinished(() => void vi.useRealTimers());
  const host = { id: "1", name: "builder", labels: [], providers: [], slots: 1, draining: false };
  const link = new Link(
    { name: "a", url: () => bot.url, token: TOKEN, tokenSetting: "" },
    () => ({ host, runs: [] }),
    log,
  );
  context.onTestFinished(() => link.close());
  void link.dial();
  await once(link, "up");

  bot.answers.heartbeat = () => new Promise(() => {});
  vi.advanceTimersByTime(6 * HEARTBEAT_MS);
  await once(link, "up");
  expect(bot.called("hello")).toHaveLength(2);
});
