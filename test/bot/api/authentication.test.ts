import { Hono } from "hono";
import { afterAll, expect, test, vi } from "vitest";
import { startGitHub } from "../../connectors/github/loopback-github.ts";
import { agents, newThread, startDrivenBot } from "../driven-bot.ts";

const github = await startGitHub();
afterAll(() => github.close());

// The routes come from the apps that the bot builds, so that a new one is tested without being listed.
const mounts = vi.spyOn(Hono.prototype, "route");
const bot = await startDrivenBot(
  {
    default_agent: "dev",
    agents: agents("dev qa"),
    connectors: { github: github.config },
    autopilots: { a: { agent: "dev", instructions: "Look.", webhook: { secret: "$" + "{HOOK_SECRET}" } } },
  },
  { env: { ...github.env, HOOK_SECRET: "the-hook-secret", CREWLINE_METRICS_TOKEN: "the-metrics-token" } },
);
const host = await bot.connect();
await fetch(`${bot.url()}/page/`);
const names = (mounts.mock.contexts as Hono[])
  .flatMap(({ routes }) => routes)
  .filter(({ path }) => !path.endsWith("*"))
  .map(({ method, path }) => `${method} ${path.replace(/:\w+\{(\w+)[^}]*\}/g, "$1").replace(/:\w+/g, "a")}`);
const ROUTES = [...new Set(names)];

/** These hold no data. */
const OPEN = ["/", "/livez", "/healthz", "/page", "/page/", "/page/main.js", "/page/page.css", "/page/icon.svg"];

/** Each of these checks what the run may reach. Any other route is the operator's. */
const FOR_RUNS = [
  ...["POST /api/comments", "GET /api/threads/a", "GET /api/threads/a/why", "GET /api/threads/a/watch"],
  ...["POST /api/threads/a/assign", "PATCH /api/threads/a", "POST /api/issues", "GET /api/issues"],
  ...["GET /api/runs", "GET /api/runs/a", "GET /api/runs/a/events", "POST /api/squad/activity"],
  ...["POST /api/pulls", "GET /api/pulls/a", "POST /api/pulls/a/review"],
  ...["GET /api/memory", "POST /api/memory", "DELETE /api/memory/a"],
  ...["POST /api/wakeups", "GET /api/wakeups", "POST /api/wakeups/a/cancel"],
];

const split = (route: string) => route.split(" ") as [string, string];

async function startRun(body = "go", agent = "dev") {
  const thread = newThread();
  const { request } = await bot.send(thread, body);
  return { thread, request, run: await host.take(thread, agent) };
}

test("every route but the open ones refuses a missing or wrong token, and one made for something else", async () => {
  expect(ROUTES).toEqual(expect.arrayContaining([...FOR_RUNS, "POST /webhooks/autopilots/a", "POST /page/session"]));
  const { token: hostToken } = await bot.api("POST", "/api/hosts/builder/token");
  const linkToken = (await bot.api("POST", "/api/logins", {})).path.split("=")[1];
  const { adminToken, daemonToken, metricsToken } = bot.settings;
  for (const route of [...ROUTES, "GET /api/unknown"].filter((one) => !OPEN.includes(split(one)[1]))) {
    const [method, path] = split(route);
    const tokens = ["", "wrong", adminToken.slice(0, -1), daemonToken, hostToken, linkToken];
    for (const token of path === "/metrics" ? tokens : [...tokens, metricsToken]) {
      const body = method === "GET" ? undefined : '{"token": "wrong"}';
      const response = await fetch(bot.url() + path, { method, body, headers: { authorization: `Bearer ${token}` } });
      expect(response.status, route).toBe(401);
    }
  }
});

test("a run is refused on every route that is not meant for it", async () => {
  const { run } = await startRun();
  for (const route of ROUTES.filter((one) => !FOR_RUNS.includes(one))) {
    const refusal = route.includes(" /api/") ? "403" : "no such route";
    await expect(host.api(run, ...split(route)), route).rejects.toThrow(refusal);
  }
  await expect(host.api(run, "GET", "/api/%2e%2e/metrics")).rejects.toThrow("no such route");
});

test("a run reaches nothing of an unrelated thread or another agent's run", async () => {
  const [mine, theirs] = [await startRun(), await startRun("qa: go", "qa")];
  const { thread } = theirs;
  const calls: [string, string, object?][] = [
    ...["", "/why", "/watch"].map((rest): [string, string] => ["GET", `/api/threads/${thread}${rest}`]),
    ["POST", "/api/comments", { thread, body: "hi" }],
    ["POST", `/api/threads/${thread}/assign`, { name: "dev" }],
    ["PATCH", `/api/threads/${thread}`, { state: "done" }],
    ["POST", "/api/issues", { title: "Mine", parent: thread }],
    ["GET", `/api/runs?thread=${thread}`],
    ["GET", `/api/runs/${theirs.run.run}`],
    ["GET", `/api/runs/${theirs.run.run}/events`],
    ["GET", `/api/wakeups?thread=${thread}`],
    ["GET", `/api/pulls/${thread}`],
  ];
  for (const call of calls) await expect(host.api(mine.run, ...call), call[1]).rejects.toThrow("403");
  expect(await host.api(mine.run, "GET", `/api/runs?request=${theirs.request}`)).toEqual([]);
  expect((await host.api(mine.run, "GET", `/api/threads/current/watch?request=${theirs.request}`)).unfinished).toEqual(
    [],
  );
});

test("a run's rights end with it, and are no other host's, even one that gives its host's id", async () => {
  const { run } = await startRun();
  const { token } = await bot.api("POST", "/api/hosts/other/token");
  const other = await bot.connect({ id: host.info.id }, token);
  await expect(other.api(run, "GET", "/api/threads/current")).rejects.toThrow("This run has ended");
  await host.api(run, "GET", "/api/threads/current");
  await bot.api("POST", `/api/runs/${run.run}/cancel`);
  for (const route of FOR_RUNS) await expect(host.api(run, ...split(route))).rejects.toThrow("This run has ended");
});

test("a signed webhook that is sent again, under any delivery id, starts nothing more", async () => {
  const sent: Request[] = [];
  const deliver = (request: Request) => fetch(`${bot.url()}/webhooks/github`, request);
  github.sendWebhooksTo((request) => {
    sent.push(request.clone());
    return deliver(request);
  });
  const { thread } = await github.mention("once");
  await host.answer(thread, "dev", "Once.");
  expect(sent).not.toEqual([]);
  for (const request of sent.splice(0)) {
    request.headers.set("x-github-delivery", crypto.randomUUID());
    expect((await deliver(request)).status).toBe(200);
  }
  // Events of one thread are handled in order.
  await github.comment(thread, "qa: last", { mention: true });
  await host.take(thread, "qa");
  expect((await bot.runs(thread)).map(({ agent }) => agent)).toEqual(["qa", "dev"]);
});
