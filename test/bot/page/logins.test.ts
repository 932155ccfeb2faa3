import pg from "pg";
import { beforeAll, expect, test } from "vitest";
import { hasPostgres } from "../../support/postgres.ts";
import { agents, type DrivenBot, newThread, startDrivenBot } from "../driven-bot.ts";
import { newLink, redeem } from "./session.ts";

const config = { agents: agents("coder") };
let bot: DrivenBot;
beforeAll(async () => {
  bot = await startDrivenBot(config);
});

const statusOf = async (path: string, headers: Record<string, string>, method = "GET") =>
  (await fetch(bot.url() + path, { method, headers })).status;

test("a link survives being fetched, and logs in one of those who race for it", async () => {
  const link = await newLink(bot);
  for (const method of ["HEAD", "GET"]) {
    const preview = await fetch(link, { method });
    expect([preview.status, preview.headers.get("set-cookie")]).toEqual([200, null]);
    expect(preview.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  }
  const attempts = await Promise.all([1, 2, 3].map(() => redeem(link, { origin: "https://crew.example" })));
  expect(attempts.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
  expect(attempts.find(({ status }) => status === 200)!.setCookie).toMatch(
    /; Max-Age=604800; Path=\/; HttpOnly; Secure; SameSite=Strict$/,
  );
  expect((await fetch(bot.url())).url).toBe(`${bot.url()}/page/`);
});

test("a session needs both its halves, only reads, and ends at log-out or revocation", async () => {
  const { targets } = await bot.send(newThread(), "hello");
  const { run } = targets[0];
  const { headers } = await redeem(await newLink(bot));
  for (const name of ["overview", "usage", "run", "transcript"]) {
    const path = `/page/data/${name}?run=${run}`;
    expect(await statusOf(path, headers)).toBe(200);
    expect(await statusOf(path, {})).toBe(401);
    expect(await statusOf(path, { cookie: headers.cookie })).toBe(401);
    expect(await statusOf(path, { ...headers, "crewline-key": "another" })).toBe(401);
  }
  expect(await statusOf(`/page/data/transcript?run=${run}&after=1e30`, headers)).toBe(400);
  expect(await statusOf("/page/data/run?run=nonsense", headers)).toBe(404);
  const asBearer = { ...headers, authorization: `Bearer ${headers.cookie.split("=")[1]}` };
  for (const path of [`/api/runs/${run}/cancel`, "/api/logins"])
    expect(await statusOf(path, asBearer, "POST")).toBe(401);

  await statusOf("/page/session", headers, "DELETE");
  expect(await statusOf("/page/data/overview", headers)).toBe(401);

  const [other, unused] = [await redeem(await newLink(bot)), await newLink(bot)];
  await bot.api("DELETE", "/api/logins");
  expect(await statusOf("/page/data/overview", other.headers)).toBe(401);
  expect((await redeem(unused)).status).toBe(401);
});

test("an agent cannot make a link", async () => {
  const [host, thread] = [await bot.connect(), newThread()];
  await bot.send(thread, "hello");
  await expect(host.api(await host.take(thread, "coder"), "POST", "/api/logins", {})).rejects.toThrow(/^403/);
});

test.skipIf(!hasPostgres)("links and sessions hold on every bot of a database, until they expire", async () => {
  const DATABASE_URL = bot.settings.databaseUrl!;
  const second = await startDrivenBot(config, { env: { DATABASE_URL } });
  const { headers } = await redeem((await newLink(bot)).replace(bot.url(), second.url()));
  const unused = await newLink(bot);
  const client = new pg.Client(DATABASE_URL);
  await client.connect();
  const letPass = (time: string) =>
    client.query("update crewline.logins set expires_at = expires_at - $1::interval", [time]);

  await letPass("5 minutes");
  expect((await redeem(unused)).status).toBe(401);
  expect(await statusOf("/page/data/overview", headers)).toBe(200);
  await letPass("7 days");
  expect(await statusOf("/page/data/overview", headers)).toBe(401);
  await client.end();
});
