import { test } from "vitest";
import { platformEndToEnd } from "../end-to-end.ts";
import { release, waitingAgent } from "../waiting-agent.ts";
import { startLinear } from "./loopback.ts";

/** Splits its issue into two stages, with a blocker inside the first; then promotes the second; then sums up. */
const PLANNER = `
prompt=$(cat)
create() { crewline issue create --parent current --assign closer "$@"; }
case $prompt in
  *"It was the last stage"*) echo "All done." ;;
  *"Next is stage 2"*) crewline issue update "$(cat third)" --state todo > /dev/null; echo "Promoted." ;;
  *) first=$(create --title first --stage 1)
     create --title second --stage 1 --after "$first" > /dev/null
     create --title third --stage 2 > third
     echo "Split." ;;
esac`;

const agent = (...command: string[]) => ({ provider: "command", command, sandbox: false });

// Sweeps overlap the webhooks, so everything is delivered more than once.
const start = () => startLinear({ app: true, webhooks: true, sessions: true, settings: { poll: "500ms" } });

platformEndToEnd("linear", start, {
  tracker: true,
  agents: (workspace) => ({
    planner: agent("sh", "-c", PLANNER),
    closer: agent("sh", "-c", "crewline issue update --state done > /dev/null && echo Closed."),
    waiter: waitingAgent(workspace),
  }),
  tests(product) {
    test.concurrent("sub-issues run in the order of their blockers and stages, with one notice a barrier", async ({
      expect,
    }) => {
      const { platform: linear, workspace } = product;
      const thread = await linear.assign({ title: "A feature", name: "planner" });
      const said = () =>
        linear.posts(thread).flatMap(({ text }) => text.match(/Split|Promoted|All done|Stage . is closed/) ?? []);
      await expect.poll(said, { timeout: 80_000 }).toContain("All done");
      expect(said().sort()).toEqual(["All done", "Promoted", "Split", "Stage 1 is closed", "Stage 2 is closed"]);

      const children = linear.db.issues.filter(({ parent }) => parent === linear.issueOf(thread));
      expect(children.map(({ title, state }) => `${title} ${state.name}`)).toEqual([
        "first Done",
        "second Done",
        "third Done",
      ]);
      expect(children[1].inverseRelations().nodes.map(({ type, issue }) => `${issue.title} ${type}`)).toEqual([
        "first blocks",
      ]);
      const refs = children.map(linear.refOf);
      const order = (await workspace.runs()).map((run) => run.thread).filter((ref) => refs.includes(ref));
      expect(order.reverse()).toEqual(refs);
      expect(await workspace.runs(thread)).toHaveLength(3);
    });

    test.concurrent("an issue that a person blocked starts when they close its blocker", async ({ expect }) => {
      const { platform: linear, workspace, answers } = product;
      const [blocker, issue] = [linear.createIssue({}), linear.createIssue({ description: "ask1" })];
      const thread = linear.refOf(issue);
      linear.db.relations.push({ type: "blocks", issue: blocker, relatedIssue: issue });
      linear.updateIssue(issue, { delegate: linear.users.bot });
      await expect
        .poll(() => linear.posts(thread))
        .toMatchObject([{ text: expect.stringContaining("will start later") }]);
      expect(await workspace.runs(thread)).toEqual([]);
      linear.updateIssue(blocker, { state: "Done" });
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
    });

    test.concurrent("a mention in a description opens one run, and its session takes notes and follow-ups", async ({
      expect,
    }) => {
      const { platform: linear, workspace, answers } = product;
      const issue = linear.createIssue({ description: "@crewline ask1" });
      const thread = linear.refOf(issue);
      linear.openSession(issue);
      const parent = linear.db.sessions.at(-1).comment;
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      linear.createComment(issue, { body: "note: for later", parent });
      await expect.poll(async () => JSON.stringify(await workspace.thread(thread))).toContain("for later");
      await expect.poll(() => linear.posts(thread).at(-1)!.text).toBe("Noted. No agent was woken.");
      expect(parent.agentSession.status).toBe("complete");
      expect(await workspace.runs(thread)).toHaveLength(1);
      linear.createComment(issue, { body: "ask2", parent });
      await expect.poll(() => answers(thread)).toEqual(["answer1.", "answer2."]);
      expect(await workspace.runs(thread)).toHaveLength(2);
      await expect.poll(() => parent.agentSession.status).toBe("complete");
    });

    test.concurrent("a session that wakes nobody is still answered", async ({ expect }) => {
      const { platform: linear, workspace, answers } = product;
      const issue = linear.createIssue({ description: "ask1" });
      const thread = linear.refOf(issue);
      const sessions = () => linear.db.sessions.filter((session) => session.issue === issue);
      const settled = (count: number) =>
        expect.poll(() => sessions().map(({ status }) => status)).toEqual(Array(count).fill("complete"));
      await workspace.cli(["assign", thread, "echo"]);
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      linear.updateIssue(issue, { delegate: linear.users.bot });
      await settled(1);
      expect(linear.posts(thread).at(-1)!.text).toContain("has this issue already");
      for (const count of [2, 3]) {
        await linear.comment(thread, "ask2", { by: "outsider", mention: true });
        await settled(count);
        expect(linear.posts(thread).at(-1)!.text).toContain("members");
      }
      expect(await workspace.runs(thread)).toHaveLength(1);
    });

    test.concurrent("a session opened by a mention in a quote or in code is answered, with no run", async ({
      expect,
    }) => {
      const { platform: linear, workspace } = product;
      const issue = linear.createIssue({ description: "> @crewline ask1" });
      linear.openSession(issue);
      for (const body of ["> @crewline ask1", "`@crewline ask1`"]) linear.createComment(issue, { body });
      const sessions = () => linear.db.sessions.filter((session) => session.issue === issue);
      await expect.poll(() => sessions().map(({ status }) => status)).toEqual(Array(3).fill("complete"));
      expect(linear.posts(linear.refOf(issue)).at(-1)!.text).toContain("in a quote or in code");
      expect((await workspace.runs()).filter(({ thread }) => thread === linear.refOf(issue))).toEqual([]);
      linear.createComment(issue, { body: "> @crewline ask1\n\nask2", parent: sessions()[0].comment });
      await expect.poll(() => workspace.runs(linear.refOf(issue)).catch(() => [])).toHaveLength(1);
    });

    test.concurrent("a run long enough for a status ends its session with the reply alone", async ({ expect }) => {
      const { platform: linear, workspace } = product;
      const { thread, commentId } = await linear.mention("waiter: wait-for-status");
      const { agentSession } = linear.commentOf(commentId);
      const shown = () => linear.db.activities.filter((activity) => activity.agentSession === agentSession);
      await expect.poll(() => shown().at(-1)?.content.body).toContain("Working");
      await release(workspace, "wait-for-status");
      await expect.poll(() => agentSession.statusReads, { timeout: 25_000 }).toBe(1);
      expect(linear.posts(thread)).toMatchObject([{ text: expect.stringContaining("answer1.") }]);
      expect(agentSession.status).toBe("complete");
    });

    test.concurrent("a webhook that comes four times is confirmed each time and runs once", async ({ expect }) => {
      const { platform: linear, workspace, answers } = product;
      const { thread, commentId } = await linear.mention("ask1");
      for (const _ of [1, 2, 3]) linear.pushComment("create", linear.commentOf(commentId));
      await expect.poll(() => linear.confirmations.filter((id) => id === commentId)).toHaveLength(4);
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      expect(await workspace.runs(thread)).toHaveLength(1);
    });

    test.concurrent("the stop signal cancels the run and ends its session", async ({ expect }) => {
      const { platform: linear, workspace } = product;
      const { thread, commentId } = await linear.mention("waiter: wait-for-ever");
      const { agentSession } = linear.commentOf(commentId);
      await expect.poll(() => agentSession.status).toBe("active");
      linear.prompt(agentSession, { body: "", signal: "stop" });
      await expect.poll(() => workspace.runs(thread)).toMatchObject([{ state: "cancelled" }]);
      await expect.poll(() => agentSession.status).toBe("complete");
    });
  },
});
