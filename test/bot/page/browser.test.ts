import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { RunEvent } from "../../../core/protocol/run-events.ts";
import { hasChromium, launchChromium } from "../../support/browser.ts";
import { agents, type DrivenBot, type DrivenHost, link, newThread, startDrivenBot } from "../driven-bot.ts";
import { logIn, newLink } from "./session.ts";

const MARKUP = `<img src=x onerror="document.title='ran'"><b id=made>bold</b>`;

describe.skipIf(!hasChromium)("the run page in Chromium", () => {
  let bot: DrivenBot;
  let host: DrivenHost;
  let browser: Browser;
  let page: Page;
  const complaints: string[] = [];
  const shown = () => page.locator("main").innerText();
  const overflow = () => page.evaluate("document.documentElement.scrollWidth - innerWidth");

  beforeAll(async () => {
    const config = { default_agent: "coder", agents: agents("coder tester gpu", { gpu: { labels: ["cuda"] } }) };
    [bot, browser] = await Promise.all([startDrivenBot(config), launchChromium()]);
    host = await bot.connect({ name: "builder", slots: 4, labels: [MARKUP] });
    page = await browser.newPage({ viewport: { width: 360, height: 740 }, colorScheme: "dark" });
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("request", (request) => request.url().startsWith(bot.url()) || complaints.push(request.url()));
  });
  afterAll(() => browser?.close());

  test("follows a run on a dark phone, with all text as text, and leads on to the run that it woke", async () => {
    const thread = newThread();
    await bot.send(thread, `coder: ${MARKUP}`);
    await bot.send(newThread(), "gpu: train");
    const claim = await host.take(thread, "coder");
    const url = await newLink(bot, claim.run);
    // As a preview that runs scripts would.
    await page.goto(url, { waitUntil: "load" });
    await page.goto("about:blank");
    await logIn(page, url);
    await expect.poll(shown).toContain("Waiting for output");
    expect(page.url()).toBe(`${bot.url()}/page/#run=${claim.run}`);

    const events: RunEvent[] = [
      { type: "text", text: "Looking " },
      { type: "text", text: `at ${MARKUP}${"x".repeat(300)}` },
      { type: "tool_call", id: "1", name: MARKUP, input: JSON.stringify({ command: "npm test" }) },
      { type: "tool_result", id: "1", output: `failed ${MARKUP}`, isError: true },
      { type: "usage", usage: { input: 1200, output: 300, cacheRead: 0, cacheWrite: 0, costUsd: 0.42 } },
    ];
    await host.call("run.events", { run: claim.run, from: 1, events });
    await host.finish(claim, `${link("tester")} please check`);
    await page.locator(".tool.failed summary", { hasText: "npm test" }).click();
    expect(await shown()).toContain(`Looking at ${MARKUP}`);
    expect(await shown()).toContain(`failed ${MARKUP}`);
    expect(await shown()).toContain("$0.42");
    expect([await page.locator("main img, #made").count(), await overflow()]).toEqual([0, 0]);
    expect(await page.evaluate("getComputedStyle(document.documentElement).backgroundColor")).toBe("rgb(15, 17, 23)");

    await host.take(thread, "tester");
    await page.locator(".run", { hasText: "tester" }).click();
    await expect.poll(shown).toMatch(/Woken by\s+coder · mention\s+@tester please check\s+completed\s+coder/);

    await page.getByRole("link", { name: "Crewline" }).click();
    await expect
      .poll(shown)
      .toMatch(/Active\s+1\s+running\s+tester.*Waiting for a host with the labels cuda.*1 of 4 slots/s);
    await page.getByRole("button", { name: "$0.42 · 1.5K tokens · 2 runs" }).waitFor();
    expect([await page.locator("main img, #made").count(), await overflow()]).toEqual([0, 0]);
    expect(complaints).toEqual([]);
  });

  test("shows a long transcript a part at a time, and keeps up with a flood", async () => {
    const thread = newThread();
    await bot.send(thread, "talk");
    const { run } = await host.take(thread, "coder");
    const say = (from: number, length: number) =>
      host.call("run.events", {
        run,
        from,
        events: Array.from({ length }, (_, index) => ({ type: "text" as const, text: `line ${from + index}.\n` })),
      });
    await say(1, 1200);
    await logIn(page, await newLink(bot, run));
    await expect.poll(shown).toMatch(/Events 701 to 1,200 of 1,200\s+line 701\..*line 1200\.\s+Live/s);
    await say(1201, 800);
    await expect.poll(shown).toMatch(/Events 1,501 to 2,000 of 2,000/);
    for (const [name, range] of Object.entries({
      Earlier: "1,001 to 1,500",
      Start: "1 to 500",
      Later: "501 to 1,000",
      End: "1,501 to 2,000",
    })) {
      await page.getByRole("link", { name, exact: true }).click();
      await expect.poll(shown).toContain(`Events ${range} of 2,000`);
    }

    await page.getByRole("button", { name: "Log out" }).click();
    await expect.poll(shown).toContain("You are not logged in.");
  });
});
