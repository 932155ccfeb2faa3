import { randomUUID } from "node:crypto";
import { afterAll, describe, expect, test } from "vitest";
import type { Claim } from "../../../core/protocol/claim.ts";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { hasPostgres } from "../../support/postgres.ts";
import { agents, given, link, newThread, startDrivenBot } from "../driven-bot.ts";

const [ADA, BOB, GUEST] = ["UADA", "UBOB", "UGUEST"];
const slack = await startLoopbackSlack();
afterAll(() => slack.close());
const config = {
  default_agent: "dev",
  agents: agents("dev qa lead ops other", {
    ops: { allow: [`slack:${ADA}`, "local:operator"] },
    lead: { allow: [`slack:${ADA}`, "local:operator"] },
    other: { provider: "codex" },
  }),
  squads: { web: { leader: "lead", members: ["dev", "qa"] } },
  connectors: { slack: slack.config },
};
const bot = await startDrivenBot(config, { env: slack.env });
const host = await bot.connect({ steers: ["claude"] });

const news = ({ run }: Claim) => host.call("run.attend", { run });
const steers = async (claim: Claim) => (await news(claim)).steers.map(({ comment }) => comment.body);
const lastSaid = (thread: string) => expect.poll(async () => (await bot.said(thread)).at(-1));
const unfinished = (thread: string) => expect.poll(() => bot.unfinished(thread));
const as = (user: string, thread: string, text: string) => slack.say({ thread, text, user });

/** Starts a run in a new local thread, and steers it with these comments. The model gets the first. */
async function steered(...comments: string[]) {
  const thread = newThread();
  await bot.send(thread, "one");
  const claim = await host.take(thread, "dev");
  for (const comment of comments) await bot.send(thread, comment);
  await host.call("run.update", { run: claim.run, steered: [(await news(claim)).steers[0]!.wake] });
  return { thread, claim };
}

test("messages that arrive in one burst keep their order", async () => {
  const { thread } = await slack.mention("other: go");
  const burst = Array.from({ length: 60 }, (_, index) => `note: ${index}`);
  for (const text of burst) as(ADA, thread, text);
  await host.take(thread, "other").then((claim) => host.finish(claim, ""));
  const notes = async () => (await bot.said(thread)).flatMap((line) => line.match(/note: \d+/) ?? []);
  await expect.poll(async () => (await notes()).length).toBe(burst.length);
  expect(await notes()).toEqual(burst);
});

describe("steering", () => {
  test("what the model got is not given again, and what came too late goes to one follow-up", async () => {
    const { thread, claim } = await steered("two", "three", "four");
    expect([await steers(claim), await bot.unfinished(thread)]).toEqual([["two", "three", "four"], ["dev"]]);
    await expect.poll(() => host.attended).toContain(claim.run);
    await host.finish(claim, "Did one and two.");
    const next = await host.answer(thread, "dev", "Did the rest.");
    expect([given(next), next.history.filter(({ seen }) => !seen)]).toEqual([["three", "four"], []]);
    expect(await bot.runs(thread)).toHaveLength(2);
  });

  test("the retry of a steered run gets every comment once", async () => {
    const { thread, claim } = await steered("two", "three");
    await host.fail(claim, "stalled");
    expect(given(await host.answer(thread, "dev", "Done."))).toEqual(["one", "two", "three"]);
  });

  test("a steer that the model got just as its run was cancelled is not given again", async () => {
    const { thread, claim } = await steered("two", "three");
    const got = (await news(claim)).steers.map(({ wake }) => wake);
    await bot.api("POST", `/api/runs/${claim.run}/cancel`);
    expect((await bot.runs(thread))[0]).toMatchObject({ state: "deferred" });
    await host.call("run.update", { run: claim.run, steered: got });
    expect(await bot.unfinished(thread)).toEqual([]);
  });

  test("another role, a report, other rights and a provider that cannot be steered wait for the next run", async () => {
    const [role, report, plain] = [newThread(), newThread(), newThread()];
    await bot.send(role, "lead: look");
    await bot.send(plain, "other: look");
    await bot.send(report, "web: go");
    const { thread: rights } = await slack.mention("dev: look");
    const active = [await host.take(role, "lead"), await host.take(plain, "other")];
    active.push(await host.take(report, "lead"), await host.take(rights, "dev"));

    await bot.send(role, "web: lead this");
    await bot.send(plain, "and this");
    await host.api(active[2]!, "POST", "/api/comments", { body: `${link("dev")} build it` });
    await host.answer(report, "dev", `Built, ${link("web", "squad")}.`);
    as(BOB, rights, "<@UBOT> dev: also this");
    for (const claim of active) {
      await expect.poll(async () => (await bot.unfinished(claim.thread.ref)).length).toBe(2);
      expect(await steers(claim)).toEqual([]);
    }
  });
});

describe("approvals", () => {
  const request = async ({ run }: Claim, input: string, id = randomUUID()) => {
    await host.call("run.approval", { run, id, tool: "Bash", input, reason: "`rm` needs approval" });
    return id;
  };

  test("only someone whom the agent admits answers, and the first answer counts", async () => {
    const { thread } = await slack.mention("ops: clean up");
    const claim = await host.take(thread, "ops");
    const id = await request(claim, `rm a\u202E\n\`\`\`\n${link("dev")} <!channel>`);
    await request(claim, "the same request again", id);
    const asking = () => slack.ownMessages(thread).find(({ text }) => text.includes("approve 1"));
    await expect.poll(() => asking()?.blocks[0].text).toContain("````\nrm a\\u{202e}\n```\n");
    await expect.poll(() => slack.posts(thread).map(({ text }) => text)).toContain("Waiting for approval 1.");
    expect(await bot.api("GET", "/api/inbox")).toContainEqual(expect.objectContaining({ kind: "approval", thread }));

    await slack.click(asking(), GUEST);
    await slack.click(asking(), BOB);
    await lastSaid(thread).toContain("cannot answer for `ops`");
    await slack.comment(thread, "approve, but only on staging");
    await expect.poll(() => steers(claim)).toHaveLength(1);
    expect((await news(claim)).answers).toEqual([]);

    await slack.click(asking(), ADA);
    await slack.comment(thread, "deny");
    await expect
      .poll(async () => (await bot.said(thread)).filter((line) => /1 was given by/.test(line)))
      .toHaveLength(2);
    expect([(await news(claim)).answers, await bot.unfinished(thread)]).toEqual([[{ id, approved: true }], ["ops"]]);
    await expect.poll(() => asking()?.blocks.map(({ type }: any) => type)).toEqual(["markdown"]);
    expect(slack.posts(thread).filter(({ text }) => text.includes("approve 1"))).toHaveLength(1);
  });

  test("an answer may name the agent, a yes is told what to say, and a denial's reason reaches who asked", async () => {
    const thread = newThread();
    await bot.send(thread, "web: go");
    await host.answer(thread, "lead", link("dev"));
    const claim = await host.take(thread, "dev");
    const ids = [await request(claim, "rm a")];
    await bot.send(thread, "dev: yes, go ahead");
    await lastSaid(thread).toContain("Reply `approve` or `deny`");
    for (const text of ["dev approved", "qa: approve", "Not: approved"]) await bot.send(thread, text);
    expect((await news(claim)).answers).toEqual([]);
    await bot.send(thread, "@Dev approve");

    ids.push(await request(claim, "rm b"));
    await bot.send(thread, "web: anything");
    await bot.send(thread, "deny: use staging");
    expect((await news(claim)).answers).toEqual(expect.arrayContaining(ids.map((id, at) => ({ id, approved: !at }))));
    expect((await steers(claim)).at(-1)).toBe("deny: use staging");
  });

  test("several must be told apart; silence denies, and so does the end of the run", async () => {
    const thread = newThread();
    await bot.send(thread, "go");
    const claim = await host.take(thread, "dev");
    const ids = [await request(claim, "rm a"), await request(claim, "rm b")];
    await bot.send(thread, "approve");
    await lastSaid(thread).toContain("`approve 1` or `approve 2`");
    await bot.send(thread, " Deny 2: keep b");
    expect(await news(claim)).toMatchObject({ answers: [{ id: ids[1], approved: false }], steers: [{}] });

    bot.reconfigure({ ...config, limits: { approval: "1ms" } });
    const silent = await request(claim, "rm c");
    bot.reconfigure(config);
    const long = await request(claim, "rm d".repeat(20_000));
    await expect.poll(async () => (await news(claim)).answers).toContainEqual({ id: silent, approved: false });
    expect((await news(claim)).answers).toContainEqual({ id: long, approved: false });

    await bot.send(thread, "stop");
    await bot.send(thread, "approve 1");
    await lastSaid(thread).toContain("Approval 1 ended with its run");
    expect(await bot.runs(thread)).toMatchObject([{ state: "cancelled", waiting: null }]);
    expect(await bot.api("GET", "/api/inbox")).not.toContainEqual(expect.objectContaining({ thread }));
  });
});

describe("questions", () => {
  async function ask(thread: string, agent: string, question: string) {
    const { run } = await host.take(thread, agent);
    await host.call("run.finish", { run, outcome: { state: "completed", text: "", question } });
  }

  test("joined reports wait for the answer, which may come from someone who cannot use the leader", async () => {
    const { thread } = await slack.mention("web: go");
    await host.answer(thread, "lead", `${link("dev")} build, ${link("qa")} test`);
    await ask(thread, "dev", "Which colour?");
    await host.answer(thread, "qa", "Tested.");
    expect(await bot.api("GET", "/api/inbox")).toContainEqual(expect.objectContaining({ kind: "question", thread }));
    for (const [user, text] of [
      [GUEST, "Red."],
      [BOB, "note: hm"],
      [BOB, `<@${ADA}> any idea?`],
      [ADA, "<@UBOT> status"],
    ])
      as(user!, thread, text!);
    await lastSaid(thread).toContain("`dev`: Waiting for an answer from");
    expect(await bot.unfinished(thread)).toEqual([]);

    as(BOB, thread, "Green.");
    expect(given(await host.answer(thread, "dev", "Built."))).toEqual(["Green."]);
    expect(given(await host.answer(thread, "lead", "Shipped."))).toEqual(["Tested.", "Built."]);
    expect(await bot.api("GET", "/api/inbox")).not.toContainEqual(
      expect.objectContaining({ kind: "question", thread }),
    );
  });

  test("a leader that asked is answered as the leader, and stop drops a question", async () => {
    const thread = newThread();
    await bot.send(thread, "web: go");
    await ask(thread, "lead", "Which page?");
    await bot.send(thread, "other: unrelated");
    await host.answer(thread, "other", "Done.");
    await bot.send(thread, "The cart.");
    await unfinished(thread).toEqual(["lead as leader"]);
    await host.answer(thread, "lead", `${link("dev")} build, ${link("qa")} test`);
    await ask(thread, "dev", "Which colour?");
    await host.answer(thread, "qa", "Tested.");
    await bot.send(thread, "stop dev");
    expect(given(await host.answer(thread, "lead", "Fine."))).toEqual(["Tested."]);
    expect((await bot.send(thread, "Green.")).reason).not.toContain("question");
  });
});

test.skipIf(!hasPostgres)("a steer sent to one bot reaches a host that is connected to another", async () => {
  const second = await startDrivenBot(
    { ...config, connectors: {} },
    { env: { DATABASE_URL: bot.settings.databaseUrl! } },
  );
  const thread = newThread();
  await bot.send(thread, "one");
  const claim = await host.take(thread, "dev");
  await second.send(thread, "two");
  await expect.poll(() => host.attended).toContain(claim.run);
  expect(await steers(claim)).toEqual(["two"]);
  await second.close();
});
