import { describe, expect, test } from "vitest";
import { agents, given, newThread, startDrivenBot } from "../driven-bot.ts";

const config = {
  agents: agents("dev spent sibling covered spare stranded orphan", {
    spent: { provider: "codex" },
    sibling: { provider: "codex" },
    covered: { env: { ANTHROPIC_API_KEY: "its-own-key" }, fallback: "spare" },
    stranded: { labels: ["gpu"], fallback: "spare" },
    orphan: { provider: "gemini" },
  }),
  limits: { retry_backoff: "300ms", fallback_wait: "1s", host_wait: "4s" },
};
const bot = await startDrivenBot(config);
const host = await bot.connect();

/** A thread in which `dev` has answered once, leaving a session, and has been asked again. */
async function resumedRun() {
  const thread = newThread();
  await bot.send(thread, "dev: one");
  const first = await host.take(thread, "dev");
  await host.call("run.update", { run: first.run, session: "s1" });
  await host.finish(first, "One.");
  await bot.send(thread, "two", { priority: "high" });
  return { thread, first, run: await host.take(thread, "dev") };
}

describe("sessions", () => {
  test("a follow-up resumes the session and workdir, and is told only what is new", async () => {
    const { first, run } = await resumedRun();
    expect(run).toMatchObject({ session: "s1", environment: `env-${first.run}`, contextLost: false });
    expect(run.history.map(({ body, seen }) => [body, seen])).toEqual([
      ["dev: one", true],
      ["One.", true],
    ]);
  });

  test.each([
    ["iteration_limit", undefined],
    ["history_rejected", undefined],
    ["login", "s1"],
  ] as const)("after the final failure %s the next run's session is %s", async (kind, session) => {
    const { thread, run } = await resumedRun();
    await host.fail(run, kind, { message: "Your credit balance is too low." });
    expect((await bot.said(thread)).at(-1)).toBe("Crewline: `dev` failed: Your credit balance is too low.");
    await bot.send(thread, "three");
    const next = await host.take(thread, "dev");
    expect([next.session, next.contextLost, given(next)]).toEqual([session, !session, ["three"]]);
  });

  test("an overflow in a resumed session gets one fresh retry", async () => {
    const { thread, run } = await resumedRun();
    await host.fail(run, "overflow");
    const retry = await host.take(thread, "dev");
    expect([retry.session, retry.contextLost, given(retry)]).toEqual([undefined, true, ["two"]]);
    await host.fail(retry, "overflow");
    expect(await bot.unfinished(thread)).toEqual([]);
  });
});

describe("retries", () => {
  test("keep their wakes, priority and session, merge with what is pending, and end after three attempts", async () => {
    const { thread, run } = await resumedRun();
    await bot.send(thread, "three", { priority: "low" });
    await host.fail(run, "daemon_restarted");
    const second = await host.take(thread, "dev");
    expect([second.attempt, second.session, given(second), (await bot.runs(thread))[0]!.priority]).toEqual([
      2,
      "s1",
      ["two", "three"],
      "high",
    ]);
    await host.fail(second, "stalled");
    const third = await host.take(thread, "dev");
    expect(third.session).toBeUndefined();
    await host.fail(third, "stalled");
    expect((await bot.said(thread)).filter((line) => line.startsWith("Crewline"))).toEqual([
      "Crewline: `dev` failed after 3 attempts: It went wrong (stalled).",
    ]);
  });

  test("back off after a provider's passing fault", async () => {
    const { thread, run } = await resumedRun();
    const failedAt = Date.now();
    await host.fail(run, "provider_unavailable");
    expect((await host.take(thread, "dev")).session).toBe("s1");
    expect(Date.now() - failedAt).toBeGreaterThanOrEqual(300);
  });

  test("a final state never changes", async () => {
    const { thread, run } = await resumedRun();
    await Promise.all([host.finish(run, "Two."), host.finish(run, "Two again."), host.fail(run, "stalled")]);
    await bot.api("POST", `/api/runs/${run.run.slice(0, 8)}/cancel`);
    expect((await bot.runs(thread)).map(({ state }) => state)).toEqual(["completed", "completed"]);
    expect((await bot.said(thread)).slice(3)).toEqual(["dev: Two."]);
  });

  test("an agent that succeeds and prints nothing is shown to have ended with no answer", async () => {
    const { thread, run } = await resumedRun();
    await host.finish(run, " \n");
    expect((await bot.said(thread)).at(-1)).toBe("Crewline: `dev` ended with no answer.");
  });
});

describe("a run that cannot go on", () => {
  test("waits for a spent quota with the rest of that account, at no attempt's cost, and the thread is told", async () => {
    const [thread, other] = [newThread(), newThread()];
    await bot.send(thread, "spent: go");
    const resetsAt = Date.now() + 2500;
    await host.fail(await host.take(thread, "spent"), "quota", { resetsAt });
    await bot.send(other, "sibling: go");
    expect((await bot.said(thread))[1]).toMatch(/is out of quota.*\n\nWaiting for the usage quota to reset at 20/);
    await host.take(other, "sibling");
    expect(Date.now()).toBeGreaterThanOrEqual(resetsAt);
    expect(await host.take(thread, "spent")).toMatchObject({ attempt: 1 });
  });

  test("goes to its fallback rather than wait for quota, as do later runs on that account", async () => {
    const [thread, later] = [newThread(), newThread()];
    await bot.send(thread, "covered: go");
    await host.fail(await host.take(thread, "covered"), "quota");
    expect(given(await host.take(thread, "spare"))).toEqual(["covered: go"]);
    await bot.send(later, "covered: too");
    expect((await bot.runs(later))[0]!.waiting).toContain("usage quota");

    const [noHost, noCli] = [newThread(), newThread()];
    await bot.send(noHost, "stranded: go");
    await bot.send(noCli, "orphan: go");
    expect((await bot.runs(noHost))[0]!.waiting).toBe("Waiting for a host with the labels `gpu`.");
    expect(given(await host.take(later, "spare"))).toEqual(["covered: too"]);
    expect(given(await host.take(noHost, "spare"))).toEqual(["stranded: go"]);

    await expect.poll(() => bot.unfinished(noCli)).toEqual([]);
    expect((await bot.said(noCli)).at(-1)).toMatch(
      /`orphan` had no host for \d+s\. .*none has the `gemini` CLI\. Install it/,
    );
  });

  test("is cancelled, with the reason, when its agent leaves the configuration", async () => {
    const thread = newThread();
    await bot.send(thread, "orphan: go");
    bot.reconfigure({ ...config, agents: { ...config.agents, orphan: undefined } });
    await expect
      .poll(async () => (await bot.said(thread)).at(-1))
      .toContain("Its agent was removed from the configuration.");
  });
});
