import { expect, test } from "vitest";
import { threadPath } from "../../support/operator.ts";
import { agents, newThread, startDrivenBot } from "../driven-bot.ts";

const bot = await startDrivenBot({ agents: agents("dev") });
const host = await bot.connect();

test("health needs no token, and a webhook without its connector is absent", async () => {
  expect((await fetch(`${bot.url()}/healthz`)).status).toBe(200);
  expect((await fetch(`${bot.url()}/webhooks/github`, { method: "POST" })).status).toBe(404);
});

test.each([
  [{ thread: "local:a", body: " " }, "400 .*empty"],
  [{ body: "hi" }, "400 .*Name a thread"],
  [{ thread: "local:../a", body: "hi" }, "400 .*Write it like local:name"],
  [{ thread: "jira:1", body: "hi" }, "400 .*must start with one of"],
  [{ thread: "github:a/b#1", body: "hi" }, "400 .*No github connector"],
  [{ thread: "local:a", body: "hi", priority: "soon" }, "400 .*priority: .*urgent"],
  [{ thread: "local:a", body: "hi", replyTo: "999999" }, "400 .*no comment 999999"],
  [{ thread: "local:a", body: "x".repeat(2 ** 20 + 1) }, "413 .*at most 1 MiB"],
])("a bad comment is refused with the cause, and leaves nothing behind (%#)", async (comment, error) => {
  await expect(bot.api("POST", "/api/comments", comment)).rejects.toThrow(new RegExp(error));
  await expect(bot.thread("local:a")).rejects.toThrow("404");
});

test("a thread is the same however its ref is typed", async () => {
  await bot.send(" Local:Café ", "note: one");
  await bot.send("cafe\u0301", "note: two");
  expect(await bot.thread("local:café")).toMatchObject({
    ref: "local:café",
    state: "todo",
    assignee: null,
    comments: [{ author: { kind: "person", name: "operator" }, body: "note: one" }, { body: "note: two" }],
  });
});

test("watching a request answers as soon as its reply is there", async () => {
  const thread = newThread();
  const { id, request } = await bot.send(thread, "go");
  const run = await host.take(thread, "dev");
  const watch = (version = "") =>
    bot.api("GET", threadPath(thread, `/watch?after=${id}&request=${request}&version=${version}`));
  const before = await watch();
  expect(before).toMatchObject({ comments: [], unfinished: [{ state: "running" }] });
  const after = watch(before.version);
  await host.finish(run, "Done.");
  expect((await after).comments).toMatchObject([{ body: "Done." }]);
});

test("a query's empty parameters count as not given", async () => {
  expect(await bot.api("GET", "/api/runs?thread=&limit=")).toEqual(await bot.api("GET", "/api/runs"));
});
