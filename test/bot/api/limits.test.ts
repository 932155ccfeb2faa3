import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import pg from "pg";
import { afterAll, expect, test } from "vitest";
import { startGitHub } from "../../connectors/github/loopback-github.ts";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { hasPostgres } from "../../support/postgres.ts";
import { agents, newThread, startDrivenBot } from "../driven-bot.ts";

const MIB = 2 ** 20;
const [github, slack] = [await startGitHub(), await startLoopbackSlack()];
afterAll(() => Promise.all([github.close(), slack.close()]));
const bot = await startDrivenBot(
  {
    default_agent: "dev",
    agents: agents("dev qa"),
    connectors: { github: github.config, slack: slack.config },
    autopilots: { nightly: { agent: "dev", instructions: "Look.", webhook: { secret: "$" + "{HOOK_SECRET}" } } },
    limits: { runs_per_person_per_minute: 2 },
  },
  { env: { ...github.env, ...slack.env, HOOK_SECRET: "the-hook-secret" } },
);
github.sendWebhooksTo((delivery) => fetch(`${bot.url()}/webhooks/github`, delivery));

/** Never finishes the body, so an answer shows that the bot did not wait for it. */
async function unfinishedPost(path: string, headers: object, bytes: number) {
  const authorization = `Bearer ${bot.settings.adminToken}`;
  const outgoing = request(bot.url() + path, { method: "POST", headers: { authorization, ...headers }, agent: false });
  outgoing.write(Buffer.alloc(bytes, " "));
  const [response] = await once(outgoing, "response");
  outgoing.on("error", () => {});
  return `${response.statusCode} ${await text(response).finally(() => outgoing.destroy())}`;
}

test.each([
  ["/api/comments", 40 * MIB, "over 40 MiB"],
  ["/webhooks/github", 25 * MIB, "over 25 MiB"],
  ["/webhooks/autopilots/nightly", MIB / 4, "over 256 KiB"],
])("%s refuses a body past its limit without waiting for the rest", async (path, limit, message) => {
  const refusal = new RegExp(`^413 .*${message}`);
  expect(await unfinishedPost(path, { "content-length": limit + 1 }, 1)).toMatch(refusal);
  expect(await unfinishedPost(path, {}, limit + 1)).toMatch(refusal);
});

test("attachments past their number or size are refused", async () => {
  const { thread } = await slack.mention("note: a thread that takes files");
  const file = (bytes: number) => ({ name: "a.bin", base64: Buffer.alloc(bytes).toString("base64") });
  await expect(bot.send(thread, "see", { files: Array(11).fill(file(1)) })).rejects.toThrow(/400 .*files.*10/);
  await expect(bot.send(thread, "see", { files: [file(25 * MIB + 1)] })).rejects.toThrow(/413 .*a.bin is over 25 MiB/);
});

test("sub-issues nest 8 deep", async () => {
  const create = async (parent?: string) => (await bot.api("POST", "/api/issues", { title: "Part", parent })).ref;
  let parent: string | undefined;
  for (let depth = 1; depth <= 8; depth++) parent = await create(parent);
  await expect(create(parent)).rejects.toThrow("nest at most 8 deep");
});

test("a person past their runs for the minute is told and starts none, while the operator has no such limit", async () => {
  for (let count = 0; count < 3; count++)
    expect((await bot.send(newThread(), "go")).targets).toMatchObject([{ outcome: "queued" }]);
  const first = await github.mention("dev, qa: look");
  await expect.poll(() => bot.unfinished(first.thread)).toEqual(["dev", "qa"]);

  const { thread } = await github.mention("dev, qa: one too many");
  const told = () => github.posts(thread).map((post) => post.text);
  await expect.poll(told).toEqual([expect.stringContaining("has reached the limit of 2 runs in a minute")]);
  expect(await bot.runs(thread)).toEqual([]);

  await github.comment(first.thread, "stop", { mention: true });
  await expect.poll(() => bot.unfinished(first.thread)).toEqual([]);
  if (!hasPostgres) return;
  const database = new pg.Client(bot.settings.databaseUrl);
  await database.connect();
  await database.query("update crewline.requests set counted_from = counted_from - interval '1 minute'");
  await database.end();
  await github.comment(thread, "again", { mention: true });
  await expect.poll(() => bot.unfinished(thread)).toEqual(["dev"]);
});
