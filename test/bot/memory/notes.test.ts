import { afterAll, expect, test } from "vitest";
import { startGitHub } from "../../connectors/github/loopback-github.ts";
import { agents, newThread, startDrivenBot } from "../driven-bot.ts";

const github = await startGitHub({ repos: [{ name: "acme/open", private: false }] });
afterAll(() => github.close());
const projects = { shop: { sources: ["local", "github:acme/open"] }, blog: { sources: ["local:blog"] } };
const bot = await startDrivenBot(
  { agents: agents("dev qa"), projects, connectors: { github: github.config } },
  { env: github.env },
);
github.sendWebhooksTo((request) => fetch(`${bot.url()}/webhooks/github`, request));
const host = await bot.connect();

async function runOf(agent: string, text = "go", thread = newThread()) {
  await bot.send(thread, `${agent}: ${text}`);
  return host.take(thread, agent);
}
const texts = (notes: { text: string }[]) => notes.map(({ text }) => text);

test("a note reaches its own agent in its own project, and never a public thread from a private one", async () => {
  const writer = await runOf("dev");
  const note = await host.api(writer, "POST", "/api/memory", {
    text: `Deploys need TZ=UTC ${bot.settings.adminToken}`,
  });
  expect(texts((await runOf("dev")).notes)).toEqual(["Deploys need TZ=UTC [redacted]"]);

  const inPublic = await host.take((await github.mention("dev: go")).thread, "dev");
  for (const stranger of [await runOf("qa"), await runOf("dev", "go", "local:blog"), inPublic]) {
    expect([stranger.notes, await host.api(stranger, "GET", "/api/memory?agent=dev&project=shop")]).toEqual([[], []]);
    await expect(host.api(stranger, "DELETE", `/api/memory/${note.id}`)).rejects.toThrow("There is no note");
  }

  expect(await bot.api("GET", "/api/memory?search=deploying")).toMatchObject([
    { run: writer.run, thread: writer.thread.ref, project: "shop" },
  ]);
  expect(await bot.api("GET", "/api/memory?search=releases")).toEqual([]);
  await bot.api("DELETE", `/api/memory/${note.id}`);
  expect((await runOf("dev")).notes).toEqual([]);
});

test("of many notes, a run gets those that match its request, and then the newest", async () => {
  const writer = await runOf("qa");
  for (const text of [
    "Invoices round half up.",
    ...Array.from({ length: 25 }, (_, index) => `Fact ${index}.`),
    "Fact 24.",
  ]) {
    await host.api(writer, "POST", "/api/memory", { text });
  }
  const got = texts((await runOf("qa", "why is the invoice's total (a & !b) 'wrong' \\ | <-> ?")).notes);
  expect([got.length, got[0], got[1], got.at(-1)]).toEqual([20, "Invoices round half up.", "Fact 6.", "Fact 24."]);
  await expect(host.api(writer, "POST", "/api/memory", { text: "x".repeat(501) })).rejects.toThrow(
    "at most 500 characters",
  );
});
