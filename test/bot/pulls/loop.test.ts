import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { BOT_MENTION } from "../../../core/mention-links.ts";
import { OUTSIDER } from "../../connectors/github/loopback-store.ts";
import { CODE, PULL } from "../../connectors/github/start.ts";
import { given } from "../driven-bot.ts";
import { startPulls } from "./start.ts";

const [pushed, polled] = await Promise.all([
  startPulls({ webhooks: true }),
  startPulls({ webhooks: false, login: "app" }),
]);
const inline = (...bodies: string[]) => bodies.map((body, index) => ({ body, code: { ...CODE, line: 5 + index } }));
const pullPath = (ref: string, rest = "") => `/api/pulls/${encodeURIComponent(ref)}${rest}`;

describe.concurrent.for([
  ["webhooks", pushed],
  ["polling", polled],
] as const)("by %s", ([, { github, store, bot, host, opened, waitForReason, waitForText, waitForState, runCount }]) => {
  test("a commit's failed checks cost one run in the issue's session, and the base branch's own are left out", async () => {
    const { issue, ref, pull } = await opened();
    store.check(pull, "audit", "failure", { commit: "heads/main" });
    store.check(pull, "audit", "failure");
    store.check(pull, "docs", "cancelled");
    const log = `${"noise\n".repeat(200_000)}2027-01-02T10:00:00.1Z \x1b[31m<!-- expected 2\n##[error]Exit 1\nCleaning up`;
    store.check(pull, "test", "failure", { log });
    await expect.poll(() => bot.unfinished(ref)).toEqual(["dev"]);
    store.check(pull, "ci/lint", "failure", { status: true, log: "Two warnings" });
    await waitForText(ref, "Two warnings");

    const claim = await host.take(ref, "dev");
    expect(claim.session).toBe(`session of ${issue}`);
    expect(claim.wakes).toMatchObject(Array(2).fill({ cause: "check_failed", comment: { trusted: false } }));
    expect(given(claim)[0]).toMatch(
      /^The check "test" failed[\s\S]{4000,5200}noise\n<! -- expected 2\n##\[error]Exit 1$/,
    );
    store.check(pull, "slow", "failure");
    await waitForReason(ref, "has had a run for this commit");
    await host.finish(claim, "Fixed.");
    expect(await runCount(ref)).toBe(1);
  });

  test("a conflict wakes the agent, and a merge finishes the issue", async () => {
    const { issue, ref, pull } = await opened();
    expect(github.issueOf(issue).labels).toEqual(["agent:dev", "status: in review"]);
    store.conflict(pull);
    expect((await host.answer(ref, "dev", "Merged main.")).wakes).toMatchObject([{ cause: "conflict" }]);
    store.merge(pull);
    await waitForState(issue, "done");
    expect(github.issueOf(issue)).toMatchObject({ state: "closed", labels: ["agent:dev"] });
  });

  test("a review is one run with every comment, and a bare approval or an outsider's review is none", async () => {
    const { ref, pull } = await opened();
    store.review(pull, "", [], { state: "APPROVED" });
    store.review(pull, "Add my key", inline("here"), { user: OUTSIDER });
    store.review(pull, "Nearly", inline("Rename this", "@grace, is this right?", "Add a test"));
    const claim = await host.answer(ref, "dev", "Done.");
    expect(claim.wakes.map(({ cause, comment }) => [cause, comment?.code?.line])).toEqual(
      [undefined, 5, 6, 7].map((line) => ["review", line]),
    );
    store.say(pull, "note: that is all");
    await waitForReason(ref, "It is a note");
    expect(await runCount(ref)).toBe(1);
  });

  test("an agent that is asked for a review posts one, loses no comment, and hears only people's replies", async () => {
    const pull = store.open({ title: "By a person", pull: { ...PULL, head: "theirs", commit: "theirs" } });
    const ref = github.refOf(pull);
    store.label(pull, "review: needed");
    store.label(pull, "Review: reviewer");
    const claim = await host.take(ref, "reviewer");
    expect(given(claim)).toEqual(["(review_request)"]);
    const comments = [
      { path: "./src/cart.ts", startLine: 6, line: 7, body: "Tell @everyone", suggestion: "c\n" },
      { path: "src/cart.ts", line: 80, body: "Far away" },
    ];
    const review = (body: string) => host.api(claim, "POST", pullPath("current", "/review"), { body, comments });
    expect([await review("Two things."), await review("Two things.")]).toMatchObject([
      { created: true },
      { created: false },
    ]);
    await expect(review("Three things.")).rejects.toThrow("already");
    await host.finish(claim, "");

    const posted = () => store.comments.filter(({ issue, kind }) => issue === pull && kind !== "comment");
    await expect.poll(posted).toMatchObject([
      { state: "COMMENTED", body: expect.stringMatching(/Two things.\s+\*\*`src\/cart.ts:80`\*\*\s+Far away/) },
      { code: { line: 7 }, body: expect.stringContaining("@\u200beveryone\n\n```suggestion\nc\n```") },
    ]);
    await expect.poll(async () => (await bot.api("GET", pullPath(ref))).reviews).toHaveLength(1);
    store.review(pull, "", [{ body: "Why?", code: CODE, replyTo: posted()[1]!.id }]);
    expect(given(await host.answer(ref, "reviewer", "Because."))).toEqual(["Why?"]);
    store.requestReview(pull, github.logins.account);
    expect(given(await host.answer(ref, "dev", "Fine."))).toEqual(["(review_request)"]);
    expect(await runCount(ref)).toBe(3);
    expect((await bot.thread(ref)).assignee).toBeNull();
  });

  test("a wakeup fires when the checks have finished, on anyone's pull request", async () => {
    const pull = store.open({ title: "By a person", pull: { ...PULL, head: "watched", commit: "watched" } });
    const thread = github.refOf(pull);
    store.check(pull, "test", "pending");
    await bot.api("POST", "/api/wakeups", { thread, on: "checks_finished", note: "Look" });
    store.check(pull, "test", "failure");
    expect(given(await host.answer(thread, "dev", "Red."))).toEqual([expect.stringContaining("1 of 1 failed")]);
  });
});

describe("the loop", () => {
  const { github, store, bot, host, opened, openFrom, waitForReason, waitForText, waitForState, runCount } = pushed;

  test("a review's late webhooks add nothing to the run that its first one began", async () => {
    const { ref, pull } = await opened();
    github.setPush(false);
    const [summary, one, two] = store.review(pull, "Summary", inline("One", "Two"));
    github.setPush(true);
    const about = { issue: pull, user: "ada", name: "pull_request_review_comment", action: "created" };
    github.announce({ ...about, comment: two });
    expect(given(await host.answer(ref, "dev", "Done."))).toEqual(["Summary", "One", "Two"]);
    github.announce({ ...about, name: "pull_request_review", action: "submitted", comment: summary });
    github.announce({ ...about, comment: one });
    store.say(pull, "note: that is all");
    await waitForReason(ref, "It is a note");
    expect(await runCount(ref)).toBe(1);
  });

  test("an agent's own push cancels the fix that waits behind its run, before GitHub tells of that push", async () => {
    const { ref, pull } = await opened();
    store.say(pull, "Carry on");
    const claim = await host.take(ref, "dev");
    store.check(pull, "test", "failure");
    await expect.poll(() => bot.unfinished(ref)).toEqual(["dev", "dev"]);
    pull.pull!.commit = "newer";
    await host.call("run.pushed", { run: claim.run, repo: pushed.repo, branch: pull.pull!.head });
    await expect.poll(() => bot.unfinished(ref)).toEqual(["dev"]);
  });

  test("ignores superseded commits, and stops after three fixes in a row until a person speaks", async () => {
    const { ref, pull, push } = await opened();
    const first = pull.pull!.commit;
    store.check(pull, "test", "failure");
    await expect.poll(() => bot.unfinished(ref)).toEqual(["dev"]);
    push("b");
    store.check(pull, "late", "failure", { commit: first });
    await expect.poll(() => bot.unfinished(ref)).toEqual([]);

    async function fail(commit: string) {
      push(commit);
      store.check(pull, "test", "failure");
      expect(given(await host.answer(ref, "dev", `Fixed ${commit}.`))).toEqual([
        expect.stringContaining(`-${commit}.`),
      ]);
    }
    await fail("c");
    await bot.api("POST", "/api/wakeups", { thread: ref, on: "checks_finished", note: "Green" });
    push("green");
    store.check(pull, "test", "success");
    await host.answer(ref, "dev", "no_action");
    for (const commit of "def") await fail(commit);
    for (const commit of "gh") {
      push(commit);
      store.check(pull, "test", "failure");
      await waitForText(ref, `-${commit}.`);
    }
    expect(await bot.unfinished(ref)).toEqual([]);
    expect((await bot.said(ref)).filter((text) => text.includes("3 fixes in a row"))).toHaveLength(1);

    store.say(pull, "Try the other way");
    expect((await host.answer(ref, "dev", "Right.")).history.at(-1)?.body).toContain("-h.");
    await fail("i");
  });

  test("moves a local sub-issue along with its pull requests, so that the parent's barrier closes", async () => {
    const parent = (await bot.api("POST", "/api/issues", { title: "Epic", assign: "reviewer" })).ref;
    await host.answer(parent, "reviewer", "Waiting.");
    const child = (await bot.api("POST", "/api/issues", { title: "Part", parent, assign: "dev" })).ref;
    const claim = await host.take(child, "dev");
    await waitForState(child, "in_progress");
    const [dropped, one, two] = [await openFrom(claim), await openFrom(claim), await openFrom(claim)];
    await host.finish(claim, "Opened.");

    store.setState(dropped.pull, "closed");
    expect(given(await host.answer(dropped.ref, "dev", "no_action"))).toEqual(["(pull_closed)"]);
    expect(await bot.said(dropped.ref)).toEqual([]);
    store.merge(one.pull);
    await waitForState(one.ref, "done");
    expect([(await bot.thread(child)).state, (await bot.thread(parent)).state]).toEqual(["in_review", "todo"]);
    store.merge(two.pull);
    expect((await host.answer(parent, "reviewer", "All done.")).wakes).toMatchObject([{ cause: "barrier" }]);
  });

  test("posts a review once when its answer is lost, and moves an issue despite a fault", async () => {
    const issue = await github.assign({ title: "Bug", name: "dev" });
    const claim = await host.take(issue, "dev");
    await waitForState(issue, "in_progress");
    let faults = 1;
    github.intercept((c) => (c.req.path.endsWith("/labels") && faults-- > 0 ? c.text("Down", 502) : undefined));
    const { ref, pull } = await openFrom(claim);
    await waitForState(issue, "in_review");
    expect(faults).toBeLessThan(0);

    await expect.poll(() => JSON.stringify(github.posts(issue))).toContain("ready for review");
    github.failNextPost("drop");
    await host.api(claim, "POST", pullPath("current", "/review"), { body: "Self-review" });
    await host.api(claim, "POST", "/api/comments", { thread: ref, body: "After" });
    await expect.poll(() => JSON.stringify(github.posts(ref))).toContain("After");
    expect(store.comments.filter((comment) => comment.issue === pull && comment.kind === "review")).toHaveLength(1);
    await host.finish(claim, "Done.");
  });

  test("an agent's own wakeup follows its pull request's checks back to the issue", async () => {
    const issue = await github.assign({ title: "Bug", name: "dev" });
    const claim = await host.take(issue, "dev");
    const { pull } = await openFrom(claim);
    store.check(pull, "test", "pending");
    await host.api(claim, "POST", "/api/wakeups", { on: "checks_finished", note: "Tell them" });
    await host.finish(claim, "Opened.");
    store.check(pull, "test", "success");
    expect(given(await host.answer(issue, "dev", "Green."))).toEqual([
      expect.stringMatching(/None failed.*Tell them/s),
    ]);
  });

  test("stop on an issue reaches its pull request; on the pull request, what waits behind the issue's run", async () => {
    const { issue, ref } = await opened();
    await bot.send(ref, "one");
    await host.take(ref, "dev");
    await bot.send(issue, `${BOT_MENTION} stop`);
    expect(await bot.unfinished(ref)).toEqual([]);

    await bot.send(issue, "two");
    await bot.send(ref, "three");
    await bot.send(ref, `${BOT_MENTION} stop`);
    expect(given(await host.answer(issue, "dev", "Done."))).toEqual(["two"]);
    expect(await bot.unfinished(ref)).toEqual([]);
    expect((await bot.said(ref)).at(-1)).not.toContain("Nothing");
  });

  test("keeps a label's assignment when the bot's account is unassigned", async () => {
    const issue = await github.assign({ title: "Bug", name: "dev" });
    store.assign(github.issueOf(issue), github.logins.account);
    store.unassign(github.issueOf(issue), github.logins.account);
    store.say(github.issueOf(issue), "note: still yours");
    await waitForReason(issue, "It is a note");
    expect([(await bot.thread(issue)).assignee, await bot.unfinished(issue)]).toEqual(["dev", ["dev"]]);
  });
});

test("a review that says Approved approves no command, and its author is told how to", async () => {
  const { store, host, opened, waitForText } = pushed;
  const { ref, pull } = await opened();
  store.say(pull, "Deploy it");
  const { run } = await host.take(ref, "dev");
  await host.call("run.approval", {
    run,
    id: randomUUID(),
    tool: "Bash",
    input: "deploy",
    reason: "it needs approval",
  });
  store.review(pull, "Approved", []);
  store.review(pull, "", inline("approve 1"));
  await waitForText(ref, "A review approves no command");
  store.say(pull, "deny");
  await waitForText(ref, "Approval 1 was denied");
});

test("a wakeup for checks fires when a commit turns out to have none", async () => {
  const { bot, config, host, opened } = polled;
  const { ref } = await opened();
  bot.reconfigure({ ...config, limits: { checks_start: "1ms" } });
  await bot.api("POST", "/api/wakeups", { thread: ref, on: "checks_finished", note: "Go on" });
  await expect.poll(() => bot.unfinished(ref)).toEqual(["dev"]);
  expect(given(await host.take(ref, "dev"))).toEqual([expect.stringMatching(/has no checks.*Go on/s)]);
});
