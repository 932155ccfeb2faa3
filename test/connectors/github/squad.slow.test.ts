import { afterAll, beforeAll, describe, test, vi } from "vitest";
import { hasBubblewrap } from "../../daemon/workdirs/workspace-host.ts";
import type { ModelRequest, Reply } from "../../support/model.ts";
import { type Crew, startCrew, threadOf } from "./crew.ts";

let crew: Crew;
const atWork = new Set<object>();

const childrenOf = (parent: string) =>
  crew.github.store.issues.filter((it) => it.parent === crew.github.issueOf(parent));

function lead({ prompt, toolResults }: ModelRequest): Reply {
  const create = (title: string, name: string, stage: number) =>
    `crewline issue create --parent current --title ${title} --assign ${name} --stage ${stage}`;
  const news = prompt.slice(prompt.lastIndexOf("Act on this"));
  const problem = toolResults.find((result) => /error|exit code/i.test(result));
  if (problem) return `It went wrong: ${problem}`;
  if (news.includes("It was the last stage"))
    return toolResults.length ? "All three parts are done." : { shell: "crewline issue update --state in_review" };
  if (news.includes("Next is stage 2")) {
    const start = `crewline issue update ${news.match(/github:\S+#\d+/)![0]} --state todo`;
    return toolResults.length ? "Started stage 2." : { shell: start };
  }
  const split = [create("Api", "dev", 1), create("Page", "qa", 1), create("Guide", "dev", 2)].join(" && ");
  return toolResults.length ? "Split into three." : { shell: split };
}

/** In the first stage a worker goes on only once the other is at work too; in the second, once the leader has ended. */
async function work({ prompt, toolResults }: ModelRequest): Promise<Reply> {
  if (toolResults.length) return "My part is done.";
  const issue = crew.github.issueOf(threadOf(prompt));
  const parent = crew.github.refOf(issue.parent!);
  atWork.add(issue);
  const mayGoOn = () =>
    issue.title === "Guide"
      ? crew.said(parent).some((text) => text.includes("Started stage 2"))
      : childrenOf(parent).filter((child) => atWork.has(child)).length >= 2;
  await vi.waitUntil(mayGoOn, { timeout: 200_000 });
  return { shell: "crewline issue update --state done" };
}

function script(request: ModelRequest): Reply | Promise<Reply> {
  if (request.raw.includes("You are out of credit"))
    return { status: 400, error: { message: "Credit balance is too low" } };
  return request.prompt.includes("You lead the squad") ? lead(request) : work(request);
}

describe.concurrent.skipIf(!hasBubblewrap)("a squad on GitHub, led by Claude Code", () => {
  beforeAll(async () => {
    crew = await startCrew(script, ({ claude, codex }) => ({
      agents: {
        ...{ lead: claude, dev: codex, qa: codex, deputy: claude },
        broke: { ...claude, instructions: "You are out of credit.", fallback: "deputy" },
      },
      squads: { web: { leader: "lead", members: ["dev", "qa"] }, shop: { leader: "broke", members: ["dev", "qa"] } },
    }));
  });
  afterAll(() => crew?.stop());

  test.for([
    { how: "its leader", squad: "web", leader: "lead", failed: [] },
    { how: "the fallback of a leader whose provider fails", squad: "shop", leader: "deputy", failed: ["broke"] },
  ])("finishes three sub-issues in two stages under $how", { timeout: 300_000 }, async (row, { expect }) => {
    const { github, workspace, said } = crew;
    const parent = await github.assign({ title: "Build the checkout", name: row.squad });
    await expect.poll(() => said(parent).at(-1), { timeout: 280_000 }).toMatch(/All three|went wrong/);

    const byLeader = (text: string) => `🤖 **${row.leader}**\n\n${text}`;
    expect(said(parent)).toEqual([
      ...row.failed.map(() => expect.stringMatching(/Credit balance is too low[\s\S]*`deputy` takes over/)),
      byLeader("Split into three."),
      expect.stringMatching(/^Stage 1 is closed/),
      byLeader("Started stage 2."),
      expect.stringMatching(/^Stage 2 is closed/),
      expect.stringContaining("is ready for review"),
      byLeader("All three parts are done."),
    ]);
    const runsOf = async (thread: string) =>
      (await workspace.runs(thread)).reverse().map(({ agent, role, state }) => `${agent} ${role} ${state}`);
    expect(await runsOf(parent)).toEqual([
      ...row.failed.map((name) => `${name} leader failed`),
      ...Array(3).fill(`${row.leader} leader completed`),
    ]);
    // Beyond those comments, a run has at most its one status message.
    expect(github.posts(parent).length - said(parent).length).toBeLessThanOrEqual(3 + row.failed.length);

    const children = childrenOf(parent);
    expect(children.map(({ title, state, labels }) => [title, state, ...labels])).toEqual([
      ["Api", "closed", "agent:dev"],
      ["Page", "closed", "agent:qa"],
      ["Guide", "closed", "agent:dev"],
    ]);
    await expect
      .poll(() => Promise.all(children.map((child) => runsOf(github.refOf(child)))))
      .toEqual([["dev worker completed"], ["qa worker completed"], ["dev worker completed"]]);
    expect(github.issueOf(parent).labels).toEqual([`agent:${row.squad}`, "status: in review"]);
  });
});
