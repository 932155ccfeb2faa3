import fc from "fast-check";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Claim } from "../../core/protocol/claim.ts";
import { PRIORITIES } from "../../core/words.ts";
import { agents, type DrivenBot, type DrivenHost, given, startDrivenBot } from "../bot/driven-bot.ts";
import { startGitHub } from "../connectors/github/loopback-github.ts";
import { hasPostgres } from "../support/postgres.ts";

const CAPS: Record<string, number> = { ann: 1, bob: 2, cyd: 3 };
const LOCAL_THREADS = 5;
const pick = fc.nat(1000);
const agent = fc.constantFrom(...Object.keys(CAPS));

const step = fc.oneof(
  {
    weight: 30,
    arbitrary: fc.record({ do: fc.constant("send"), agent, pick, priority: fc.constantFrom(...PRIORITIES) }),
  },
  { weight: 8, arbitrary: fc.record({ do: fc.constant("comment"), agent }) },
  { weight: 8, arbitrary: fc.record({ do: fc.constantFrom("edit", "delete"), pick }) },
  { weight: 20, arbitrary: fc.record({ do: fc.constant("claim"), slots: fc.integer({ min: 1, max: 4 }) }) },
  { weight: 30, arbitrary: fc.record({ do: fc.constantFrom("finish", "finish", "stall", "fail", "cancel"), pick }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constant("restart daemon") }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant("restart bot") }) },
);

interface Owed {
  text: string;
  /** Set for a comment on GitHub, which can be edited and deleted. */
  id?: string;
}
interface ModelRun {
  thread: string;
  agent: string;
  rank: number;
  attempt: number;
  owed: Owed[];
  claim?: Claim;
}

/** Plays steps against the real bot and queue, beside a model of the rules that says what each claim must give. */
async function play(bot: DrivenBot, host: DrivenHost, github: Awaited<ReturnType<typeof startGitHub>>, steps: any[]) {
  const issue = github.refOf(github.store.open({ title: "Work" }));
  let pending: ModelRun[] = [];
  let active: ModelRun[] = [];
  let sent = 0;
  const same = (one: ModelRun) => (other: ModelRun) => one.thread === other.thread && one.agent === other.agent;
  const onGitHub = () => pending.flatMap((run) => run.owed.filter(({ id }) => id));
  const bodies = async () => (await bot.said(issue)).join("\n");

  function queue(run: ModelRun, { first = false } = {}) {
    const waiting = pending.find(same(run));
    if (!waiting) return void pending.push({ ...run, claim: undefined });
    waiting.owed = first ? [...run.owed, ...waiting.owed] : [...waiting.owed, ...run.owed];
    waiting.rank = Math.min(waiting.rank, run.rank);
    waiting.attempt = Math.max(waiting.attempt, run.attempt);
  }

  async function retry(run: ModelRun) {
    if (run.attempt < 3) queue({ ...run, attempt: run.attempt + 1 }, { first: true });
    else expect((await bot.said(run.thread)).join()).toContain(`\`${run.agent}\` failed after 3 attempts`);
  }

  async function claim(slots: number) {
    const expected: ModelRun[] = [];
    for (const run of pending.toSorted((one, other) => one.rank - other.rank)) {
      const busy = active.filter(({ agent }) => agent === run.agent);
      if (expected.length === slots || busy.length >= CAPS[run.agent]! || busy.some(same(run))) continue;
      expected.push(run);
      active.push(run);
    }
    pending = pending.filter((run) => !expected.includes(run));
    const claims = await host.claim(slots);
    expect(
      claims.map((one) => [
        one.thread.ref,
        one.agent.name,
        one.attempt,
        given(one).map((body) => body.split(": ").at(-1)),
      ]),
    ).toEqual(expected.map((run) => [run.thread, run.agent, run.attempt, run.owed.map(({ text }) => text)]));
    for (const [index, one] of claims.entries()) {
      expected[index]!.claim = one;
      await host.call("run.update", { run: one.run, state: "running" });
    }
  }

  async function end(run: ModelRun | undefined, how: string) {
    if (!run) return;
    active = active.filter((other) => other !== run);
    if (how === "finish") await host.finish(run.claim!, "Done.");
    else if (how === "cancel") await bot.api("POST", `/api/runs/${run.claim!.run}/cancel`);
    else await host.fail(run.claim!, how === "stall" ? "stalled" : "error", { message: `broke ${run.claim!.run}` });
    if (how === "stall") await retry(run);
    if (how === "fail") expect((await bot.said(run.thread)).at(-1)).toContain(`broke ${run.claim!.run}`);
  }

  for (const next of steps) {
    const text = `m${++sent}.`;
    if (next.do === "send") {
      const thread = `local:${issue.split("#")[1]}-${next.pick % LOCAL_THREADS}`;
      await bot.send(thread, `${next.agent}: ${text}`, { priority: next.priority });
      queue({ thread, agent: next.agent, rank: PRIORITIES.indexOf(next.priority), attempt: 1, owed: [{ text }] });
    } else if (next.do === "comment") {
      const id = await github.comment(issue, `${next.agent}: ${text}`, { mention: true });
      await expect.poll(async () => (await bot.runs(issue)).length > 0 && (await bodies()).includes(text)).toBe(true);
      queue({ thread: issue, agent: next.agent, rank: PRIORITIES.indexOf("none"), attempt: 1, owed: [{ text, id }] });
    } else if (next.do === "edit" || next.do === "delete") {
      const comment = onGitHub()[next.pick % onGitHub().length];
      const run = pending.find(({ owed }) => owed.includes(comment!));
      if (!comment || !run) continue;
      if (next.do === "edit") await github.edit(issue, comment.id!, `${run.agent}: ${text}`, { mention: true });
      else await github.remove(issue, comment.id!);
      await expect.poll(bodies).not.toContain(comment.text);
      comment.text = text;
      if (next.do === "delete") run.owed = run.owed.filter((other) => other !== comment);
      pending = pending.filter(({ owed }) => owed.length > 0);
    } else if (next.do === "claim") await claim(next.slots);
    else if (next.do === "restart bot") {
      await github.delivered();
      await bot.restart();
      await host.reconnect();
    } else if (next.do === "restart daemon") {
      // One at a time, since retries that are queued together have no order among them.
      const [lost] = active.splice(0, 1);
      if (lost) host.held.delete(lost.claim!.run);
      await host.reconnect();
      if (lost) await retry(lost);
    } else await end(active[next.pick % active.length], next.do);

    const unfinished = (await bot.runs()).filter(({ endedAt }) => !endedAt);
    const pairs = (runs: { thread: string; agent: string }[]) =>
      runs.map(({ thread, agent }) => `${thread} ${agent}`).sort();
    expect(pairs(unfinished.filter(({ startedAt }) => !startedAt))).toEqual(pairs(pending));
    expect(pairs(unfinished.filter(({ startedAt }) => startedAt))).toEqual(pairs(active));
  }

  while (pending.length + active.length > 0) {
    for (const run of active) await end(run, "finish");
    await claim(10);
  }
}

describe.each([
  { database: "the embedded database", embedded: true, runs: 1 },
  { database: "a Postgres server", embedded: false, runs: 3 },
])("on $database", ({ embedded, runs }) => {
  test.skipIf(!embedded && !hasPostgres)(
    "random comments, edits, claims, failures, cancels and restarts follow the rules",
    async () => {
      const github = await startGitHub();

      const capped = Object.fromEntries(Object.entries(CAPS).map(([name, cap]) => [name, { max_concurrent: cap }]));
      const config = { agents: agents("ann bob cyd", capped), connectors: { github: github.config } };
      const bot = await startDrivenBot(config, { embedded, env: github.env });
      github.sendWebhooksTo((request) => fetch(`${bot.url()}/webhooks/github`, request));
      onTestFinished(() => bot.close().finally(github.close));
      const host = await bot.connect();
      const steps = fc.array(step, { minLength: 100, maxLength: 100 });
      await fc.assert(
        fc.asyncProperty(steps, (chosen) => play(bot, host, github, chosen)),
        { seed: Number(process.env.SEED ?? 7), numRuns: runs, endOnFailure: true },
      );
    },
    240_000,
  );
});

test.skipIf(!hasPostgres)("the database itself refuses a second pending run for a pair", async () => {
  const bot = await startDrivenBot({ agents: agents("ann") });
  await bot.send("local:a", "go");
  const client = new pg.Client(bot.settings.databaseUrl);
  await client.connect();
  const copy = client.query(`
    insert into crewline.runs (id, job, thread, queue_key, agent, state, priority)
    select gen_random_uuid(), gen_random_uuid(), thread, queue_key, agent, 'deferred', priority from crewline.runs`);
  await expect(copy.finally(() => client.end())).rejects.toThrow("runs_one_pending");
});
