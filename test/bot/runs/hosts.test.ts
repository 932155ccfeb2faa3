import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { PROTOCOL_VERSION } from "../../../core/protocol/methods.ts";
import { agents, given, newThread, startDrivenBot } from "../driven-bot.ts";

const start = (limits = {}) => startDrivenBot({ agents: agents("dev"), limits });

describe.concurrent("hosts", () => {
  test("a follow-up waits for the host with the workdir, and moves only when that host drains", async () => {
    const bot = await start();
    const [one, two] = [await bot.connect(), await bot.connect({ name: "two" })];
    const thread = newThread();
    await bot.send(thread, "first");
    const first = await one.take(thread, "dev");
    await one.call("run.update", { run: first.run, session: "s1" });
    await bot.send(thread, "second");
    await one.finish(first, "One.");
    expect(await two.claim()).toEqual([]);
    await one.answer(thread, "dev", "Two.");

    await bot.send(thread, "third");
    one.info.draining = true;
    const moved = await two.take(thread, "dev");
    expect([moved.environment, moved.session, moved.contextLost]).toEqual([undefined, undefined, true]);
  });

  test("a silent host's run is retried elsewhere, and its late attempt can neither post nor push", async () => {
    const bot = await start({ host_silence: "5s" });
    const [one, two] = [await bot.connect(), await bot.connect({ name: "two" })];
    const thread = newThread();
    await bot.send(thread, "go");
    const lost = await one.take(thread, "dev");
    one.disconnect();
    const retry = await two.take(thread, "dev");
    expect([retry.attempt, given(retry)]).toEqual([2, ["go"]]);

    await one.reconnect();
    expect(one.cancelled).toEqual([lost.run]);
    await expect(one.call("repo.credential", { run: lost.run, repo: "x", access: "push" })).rejects.toThrow(
      "This run has ended",
    );
    await expect(one.api(retry, "POST", "/api/comments", { body: "not mine" })).rejects.toThrow("This run has ended");
    await one.finish(lost, "Late.");
    await one.finish(retry, "Not mine.");
    await two.finish(retry, "In time.");
    expect(await bot.said(thread)).toEqual(["operator: go", "dev: In time."]);
  });

  test("a claim that never arrived is offered again at no attempt's cost; a run lost in a restart costs one", async () => {
    const bot = await start();
    const host = await bot.connect();
    const thread = newThread();
    await bot.send(thread, "go");
    await host.call("claim", { slots: 1 });
    expect(await host.take(thread, "dev")).toMatchObject({ attempt: 1 });
    host.held.clear();
    await host.reconnect();
    expect(await host.take(thread, "dev")).toMatchObject({ attempt: 2 });
  });

  test("a restart of the bot fails no run, and events that are sent again count once", async () => {
    const bot = await start();
    const host = await bot.connect();
    const thread = newThread();
    await bot.send(thread, "go");
    const { run } = await host.take(thread, "dev");
    const usage = { input: 10, output: 2, cacheRead: 5, cacheWrite: 0, costUsd: 0.25 };
    const events = [
      { type: "text", text: `a\0 ${bot.settings.daemonToken}` },
      { type: "usage", usage },
    ] as const;
    await host.call("run.events", { run, from: 1, events: [...events] });
    await bot.restart();
    await host.reconnect();
    await host.call("run.events", { run, from: 1, events: [...events, events[1]] });
    await host.call("run.finish", { run, outcome: { state: "completed", text: `Done ${bot.settings.adminToken}` } });
    expect(await bot.runs(thread)).toMatchObject([
      { state: "completed", usage: { input: 20, output: 4, cacheRead: 10, costUsd: 0.5 } },
    ]);
    expect((await bot.api("GET", `/api/runs/${run}/events`)).events).toMatchObject([
      { seq: 1, text: "a\uFFFD [redacted]" },
      { seq: 2 },
      { seq: 3 },
    ]);
    expect((await bot.said(thread))[1]).toBe("dev: Done [redacted]");
  });

  test("a daemon of another version is told which side to upgrade, whatever else its hello holds", async () => {
    const host = await (await start()).connect();
    await expect(host.call("hello", { protocol: PROTOCOL_VERSION + 1 })).rejects.toThrow(
      "cannot talk. Upgrade the bot.",
    );
    await expect(host.call("hello", { protocol: PROTOCOL_VERSION - 1, host: "old" })).rejects.toThrow(
      "cannot talk. Upgrade the daemon.",
    );
  });

  test("a host's own token fixes its name, and revoking it shuts the host out", async () => {
    const bot = await start();
    const { token } = await bot.api("POST", "/api/hosts/builder/token");
    const host = await bot.connect({ name: "someone-else" }, token);
    expect(await bot.api("GET", "/api/hosts")).toMatchObject([{ name: "builder", online: true }]);
    const closed = once(host.socket(), "close");
    await bot.api("DELETE", "/api/hosts/builder/token");
    expect((await closed)[0]).toBe(4401);
    await expect(host.reconnect()).rejects.toThrow("401");
    await expect(bot.connect({}, bot.settings.adminToken)).rejects.toThrow("401");
  });
});
