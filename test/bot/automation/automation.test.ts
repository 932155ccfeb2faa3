import { createHmac } from "node:crypto";
import { afterAll, describe, expect, test, vi } from "vitest";
import { startDiscord } from "../../connectors/discord/loopback.ts";
import { startGitHub } from "../../connectors/github/loopback-github.ts";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { threadPath } from "../../support/operator.ts";
import { agents, given, link, newThread, startDrivenBot } from "../driven-bot.ts";

const SECRET = "a-secret-for-the-hook";
const [discord, slack, github] = await Promise.all([startDiscord(), startLoopbackSlack(), startGitHub()]);
afterAll(() => Promise.all([discord.close(), slack.close(), github.close()]));

const reporter = (report_to: string, more: object = {}) => ({
  agent: "dev",
  instructions: "Look.",
  report_to,
  ...more,
});
const config = {
  default_agent: "dev",
  agents: agents("dev qa scribe picky", { picky: { allow: ["ada"] } }),
  squads: { web: { leader: "dev", members: ["qa"] } },
  people: { ada: { slack: "UADA" } },
  projects: {
    shop: { sources: ["slack:C1"], tracker: `github:${github.config.repos[0]}` },
    home: { sources: ["local"] },
  },
  default_project: "home",
  connectors: { discord: discord.config, slack: slack.config, github: github.config },
  autopilots: {
    triage: reporter("slack:C2", { cron: "0 7 * * 1-5", timezone: "Asia/Tokyo" }),
    crew: reporter("local:crew", { agent: "web" }),
    digest: reporter(`discord:${discord.general.id}`),
    unsure: reporter("local:unsure", { agent: "qa" }),
    lost: reporter("slack:C9"),
    flaky: reporter("local:flaky", { cron: "@yearly" }),
    barred: reporter("local", { agent: "picky" }),
    alert: { agent: "qa", instructions: "Find the cause.", project: "shop", webhook: { secret: `\${HOOK}` } },
  },
};
const bot = await startDrivenBot(config, { env: { ...discord.env, ...slack.env, ...github.env, HOOK: SECRET } });
github.sendWebhooksTo((request) => fetch(`${bot.url()}/webhooks/github`, request));
const host = await bot.connect();

const until = <Value>(read: () => Promise<Value | undefined | null | false>) =>
  vi.waitUntil(read, { timeout: 45_000, interval: 50 }) as Promise<Value>;
const firings = (name: string) => bot.api("GET", `/api/autopilots/${name}/firings`);
const firing = (name: string, id: string, state: string) =>
  until<any>(async () => (await firings(name)).find((one) => one.id === id && one.state === state));
const run = async (name: string, state = "running") =>
  firing(name, (await bot.api("POST", `/api/autopilots/${name}/run`)).id, state);
const inbox = async (thread: string, query = "") =>
  (await bot.api("GET", `/api/inbox${query}`)).filter((item) => item.thread === thread);
const posted = (thread: string) => slack.posts(thread).map(({ text }) => text);
const wakeups = (thread: string) => bot.api("GET", `/api/wakeups?thread=${thread}`);

describe.concurrent("an autopilot", () => {
  test("posts nothing in its channel until it has something to say, and is skipped while it runs", async ({
    expect,
  }) => {
    const channel = () => slack.api.state.messages.filter((message) => message.channel === "C2" && message.bot_id);
    const quiet = await run("Triage");
    expect(await run("triage", "skipped")).toMatchObject({ reason: "The last firing is still running." });
    const claim = await host.answer(quiet.thread, "dev", "");
    expect([claim.thread.body, given(claim)]).toEqual(["Look.", ["(autopilot)"]]);
    await firing("triage", quiet.id, "completed");
    await host.answer((await run("triage")).thread, "dev", "no_action");

    const { thread } = await run("triage");
    const writer = await host.answer(thread, "dev", "Two bugs are new.");
    const report = await until<string>(async () => (await firings("triage"))[0].report);
    expect(channel().map(({ text }) => text)).toEqual([expect.stringContaining("Two bugs are new.")]);
    await slack.comment(report, "oh dear");
    await slack.comment(report, "which ones?", { mention: true });
    const asked = await host.take(report, "dev");
    expect([asked.queueKey, given(asked)]).toEqual([writer.queueKey, [expect.stringContaining("which ones?")]]);
  });

  test("reports a squad's conclusion without its delegations, and what a wakeup adds later", async ({ expect }) => {
    const { thread } = await run("crew");
    await host.answer(thread, "dev", `${link("qa")} check`);
    await host.answer(thread, "qa", "Checked.");
    const leader = await host.take(thread, "dev");
    await host.api(leader, "POST", "/api/wakeups", { in: "1ms", note: "Again." });
    await host.finish(leader, "All is well.");
    expect((await host.answer(thread, "dev", "Still well.")).role).toBe("leader");
    await expect.poll(() => bot.said("local:crew")).toEqual(["dev: All is well.", "dev: Still well."]);
  });

  test("has its question answered where the report went", async ({ expect }) => {
    const claim = await host.take((await run("unsure")).thread, "qa");
    await host.call("run.finish", { run: claim.run, outcome: { state: "completed", text: "", question: "Which?" } });
    await expect.poll(() => bot.said("local:unsure")).toEqual([expect.stringContaining("Which?")]);
    await bot.send("local:unsure", "the second");
    expect(await bot.unfinished("local:unsure")).toEqual(["qa"]);
  });

  test("pauses after five failures in a row, with a notice, until it is resumed", async ({ expect }) => {
    for (let failures = 1; failures <= 5; failures++) {
      const { id, thread } = await run("flaky");
      await host.fail(await host.take(thread, "dev"), "error");
      await firing("flaky", id, "failed");
    }
    const notices = async () => (await bot.said("local:flaky")).map((text) => text.includes("is paused")).sort();
    await expect.poll(notices).toEqual([false, false, false, false, true]);
    expect(await bot.api("GET", "/api/autopilots")).toContainEqual(
      expect.objectContaining({ name: "flaky", paused: true, next: [] }),
    );
    const resumed = await bot.api("POST", "/api/autopilots/flaky/resume");
    expect([resumed.paused, resumed.next.length]).toEqual([false, 3]);
  });

  test("that cannot start or cannot report has failed, and the inbox says why", async ({ expect }) => {
    const barred = await run("barred", "failed");
    expect(await inbox(barred.thread)).toMatchObject([{ kind: "failure", text: expect.stringContaining("allow") }]);
    const { id, thread } = await run("lost");
    await host.answer(thread, "dev", "News.");
    await firing("lost", id, "failed");
    expect(await inbox(thread)).toHaveLength(1);
    await expect(run("triag")).rejects.toThrow(/404.*triage/);
  });

  test("fired by a webhook creates one issue per key, and hands the payload over as untrusted", async ({ expect }) => {
    const hook = (body: string, headers: Record<string, string>, name = "alert") =>
      fetch(`${bot.url()}/webhooks/autopilots/${name}`, { method: "POST", body, headers });
    const bearer = { authorization: `Bearer ${SECRET}` };
    const refusals = await Promise.all([
      hook("{}", {}),
      hook("{}", { authorization: "Bearer wrong" }),
      hook("{}", bearer, "triage"),
      hook("not JSON", bearer),
      hook(JSON.stringify("x".repeat(256 * 1024)), bearer),
    ]);
    expect(refusals.map(({ status }) => status)).toEqual([401, 401, 404, 400, 413]);

    const payload = `{"id": 12345678901234567890, "say": "${link("dev")} ${"x".repeat(250_000)}"}`;
    const signed = { "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(payload).digest("hex")}` };
    const sent = await Promise.all(
      [bearer, signed].map((proof) => hook(payload, { ...proof, "idempotency-key": "k" })),
    );
    expect(sent.map(({ status }) => status)).toEqual([202, 202]);
    const [only, ...others] = await firings("alert");
    const { thread } = await firing("alert", only.id, "running");
    const claim = await host.take(thread, "qa");
    expect([others, claim.thread.body, await bot.unfinished(thread)]).toEqual([[], "Find the cause.", ["qa"]]);
    expect(claim.wakes).toMatchObject([{ cause: "assignment", comment: { body: payload, trusted: false } }]);
    expect(github.posts(thread).filter(({ text }) => text.includes("xxx"))).toEqual([]);
  });
});

describe.concurrent("a wakeup", () => {
  test("counts in the request that set it, and is cancelled by id or by stop", async ({ expect }) => {
    const thread = newThread();
    const { request } = await bot.send(thread, "watch the deploy");
    const claim = await host.take(thread, "dev");
    const set = (when: object) => host.api(claim, "POST", "/api/wakeups", { note: "Look again.", ...when });
    await expect(set({ at: "2099-01-01 09:00" })).rejects.toThrow(/with its zone/);
    await expect(set({ at: "2020-01-01T09:00+01:00" })).rejects.toThrow(/has passed/);
    await expect(set({ on: "pr_merged" })).rejects.toThrow(/not a pull request/);
    await expect(set({ in: "1h", agent: "qa" })).rejects.toThrow(/403/);
    await host.api(claim, "POST", `/api/wakeups/${(await set({ in: "1h" })).id}/cancel`);
    await set({ in: "2h" });
    await set({ in: "1ms" });
    await host.finish(claim, "Later.");
    expect(given(await host.answer(thread, "dev", ""))).toEqual([expect.stringContaining("Look again.")]);
    expect(await bot.api("GET", `/api/runs?request=${request}`)).toHaveLength(2);
    expect(await wakeups(thread)).toHaveLength(1);
    await bot.send(thread, "stop");
    expect([await wakeups(thread), (await bot.said(thread)).at(-1)]).toEqual([[], "Crewline: Cancelled 1 wakeup."]);
  });

  test("fires at a merge, and so does one that waited for checks which will now never finish", async ({ expect }) => {
    const thread = newThread();
    await bot.send(thread, "note: watch it");
    const pull = github.store.open({ title: "Fix", pull: { head: "fix", headRepo: null, base: "main" } });
    const of = `github:${pull.repo}#${pull.number}`;
    await bot.api("POST", "/api/wakeups", { thread, on: "pr_merged", of, note: "Release." });
    await bot.api("POST", "/api/wakeups", { thread, on: "checks_finished", of, note: "Read them." });
    pull.pull!.merged = true;
    github.store.setState(pull, "closed");
    expect(given(await host.take(thread, "dev")).join()).toMatch(/was merged\..*Release.*merged before.*Read them/s);
  });

  test("fires once when an issue closes, and lapses when its own thread does", async ({ expect }) => {
    const [{ ref: mine }, { ref: other }] = await Promise.all(
      ["Mine", "Other"].map((title) => bot.api("POST", "/api/issues", { title })),
    );
    await bot.api("POST", "/api/wakeups", { thread: mine, agent: "QA", on: "issue_closed", of: other, note: "Go." });
    await bot.api("POST", "/api/wakeups", { thread: other, in: "1h", note: "Never." });
    for (const state of ["done", "todo", "done"]) await bot.api("PATCH", threadPath(other), { state });
    expect(given(await host.answer(mine, "qa", "Going."))).toEqual([expect.stringMatching(/was closed.*Go\./s)]);
    expect([await wakeups(other), await bot.runs(other), await bot.unfinished(mine)]).toEqual([[], [], []]);
  });
});

describe.concurrent("quick create", () => {
  const created = (thread: string) =>
    until(async () => posted(thread).flatMap((text) => text.match(/(?<=Created \[)github:[^\]]+/) ?? [])[0]);

  test("from Slack's command and shortcut gives one linked issue each, one after the other", async ({ expect }) => {
    await slack.command("new the cart is empty");
    const { ts } = slack.api.state.messages.find(({ text }) => text.includes("the cart is empty"))!;
    const first = `slack:C1/${ts}`;
    const claim = await host.take(first, "dev");
    const { thread: second, commentId } = slack.say({ text: "Coupons are ignored" });
    const place = { team: { id: "T1" }, channel: { id: "C1" }, message: slack.messageIn(second, commentId) };
    const shortcut = { type: "message_action", callback_id: "crewline_new", user: { id: "UBOB" }, ...place };
    await slack.api.pushes.send("interactive", shortcut);
    await until(async () => (await bot.api("GET", threadPath(second, "/why")).catch(() => [])).length > 0);

    const create = () => host.api(claim, "POST", "/api/issues", { title: "The cart is empty" });
    const attempts = await Promise.allSettled([create(), create()]);
    expect(attempts.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect((await bot.thread(await created(first))).body).toContain(first);
    expect(await bot.runs(second)).toEqual([]);
    await host.finish(claim, "no_action");

    expect(given(await host.answer(second, "dev", ""))[0]).toBe("Coupons are ignored");
    const asTyped = await bot.thread(await created(second));
    expect([asTyped.title, asTyped.body]).toEqual(["Coupons are ignored", expect.stringContaining(second)]);
  });

  test("works on Discord, under a long report that was posted there once", async ({ expect }) => {
    await host.answer((await run("digest")).thread, "dev", `First.\n\n${"word ".repeat(500)}\n\nLast.`);
    const report = await until<string>(async () => (await firings("digest"))[0].report);
    const said = (thread: string) =>
      discord
        .posts(thread)
        .map(({ text }) => text)
        .join();
    await expect.poll(() => said(report)).toContain("Last.");
    expect((said(`discord:${discord.general.id}`) + said(report)).match(/First|word/g)).toHaveLength(501);
    await discord.comment(report, "New: follow this up, @qa", { mention: true });
    await host.api(await host.take(report, "qa"), "POST", "/api/issues", { title: "Follow up" });
    await expect.poll(() => said(report)).toContain("Created");
  });

  test("keeps the words when its agent fails, creates nothing when stopped, and needs its colon", async ({
    expect,
  }) => {
    const ask = (text: string) => bot.api("POST", "/api/quick-creates", { text, agent: "scribe" });
    const [stopped, failing] = [await ask("Forget it"), await ask("Search is slow")];
    await host.take(stopped.thread, "scribe");
    await bot.send(stopped.thread, "stop");
    await host.fail(await host.take(failing.thread, "scribe"), "error");
    const view = ({ id }) => bot.api("GET", `/api/quick-creates/${id}`);
    expect((await bot.thread(await until<string>(async () => (await view(failing)).issue))).title).toBe(
      "Search is slow",
    );
    expect(await view(stopped)).toMatchObject({ state: "cancelled", issue: null });
    expect((await bot.send(newThread(), "new tests fail")).reason).toBe("It goes to the default agent.");
  });
});

describe.concurrent("the inbox", () => {
  test("has mentions and final failures, which ping, until that person writes there", async ({ expect }) => {
    const { thread } = await slack.mention("qa: test it");
    const claim = await host.take(thread, "qa");
    await host.api(claim, "POST", "/api/comments", { body: `${link("ada", "member")} see \`${link("x", "member")}\`` });
    await host.fail(claim, "error");
    expect((await inbox(thread)).map(({ kind }) => kind)).toEqual(["failure", "mention"]);
    expect([await inbox(thread, "?person=Ada"), await inbox(thread, "?person=x")]).toMatchObject([[{}, {}], []]);
    await expect.poll(() => posted(thread)).toContainEqual(expect.stringMatching(/failed.*<@UADA>/s));
    await expect(host.api(claim, "GET", "/api/inbox")).rejects.toThrow();
    await slack.comment(thread, "seen");
    await expect.poll(() => inbox(thread)).toEqual([]);
  });

  test("has work to review, said where its person can be reached, but not their own move", async ({ expect }) => {
    const { thread } = await slack.mention("qa: file it and fix it");
    const { ref } = await host.api(await host.take(thread, "qa"), "POST", "/api/issues", {
      title: "Fix",
      assign: "dev",
    });
    await host.api(await host.take(ref, "dev"), "PATCH", threadPath("current"), { state: "in_review" });
    expect(await inbox(ref)).toMatchObject([{ kind: "review", person: "slack:UADA" }]);
    await expect.poll(() => posted(thread)).toContainEqual(expect.stringMatching(/ready for review.*<@UADA>/s));
    await bot.api("PATCH", threadPath(ref), { state: "done" });

    const own = await bot.api("POST", "/api/issues", { title: "Mine" });
    await bot.api("PATCH", threadPath(own.ref), { state: "in_review" });
    expect([await inbox(ref), await inbox(own.ref)]).toEqual([[], []]);
  });
});

test("a schedule follows the configuration, and a wakeup survives a restart", async () => {
  const scheduled = (cron: string) => ({ ...config, autopilots: { soon: reporter("local", { cron }) } });
  const thread = newThread();
  await bot.send(thread, "note: later");
  bot.reconfigure(scheduled("@yearly"));
  bot.reconfigure(scheduled("* * * * * *"));
  await expect.poll(async () => (await firings("soon")).at(-1)?.trigger).toBe("cron");
  await bot.api("POST", "/api/wakeups", { thread, in: "500ms", note: "Now." });
  await bot.restart();
  await expect.poll(() => bot.unfinished(thread)).toEqual(["dev"]);
});
