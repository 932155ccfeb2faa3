import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hasBubblewrap } from "../../daemon/workdirs/workspace-host.ts";
import type { ModelRequest, Reply } from "../../support/model.ts";
import { type Crew, startCrew } from "./crew.ts";
import { CODE } from "./start.ts";

const PATIENT = { timeout: 120_000 };
const SUGGESTION = JSON.stringify([{ path: "src/cart.ts", line: 8, suggestion: "c" }]);
const REVIEW = `echo '${SUGGESTION}' | crewline pr review --body Close. --comment 'src/cart.ts:6-7: Why b?' --comments -`;

let crew: Crew;

/** Opens a pull request, pushes to it, or reviews it. GitHub's tokens expire before each of its steps. */
function script({ prompt, toolResults }: ModelRequest): Reply {
  crew.github.logins.expireTokens();
  const [result] = toolResults;
  if (result !== undefined) return `Finished. ${result.match(/(Opened|Pushed|Reviewed) \S+/)?.[0] ?? result}`;
  if (prompt.includes("You were asked to review")) return { shell: `crewline pr view && ${REVIEW}` };
  const checkout = `cd "$(crewline repo checkout ${crew.github.url}/acme/shop)"`;
  const push = (change: string, message: string) => ({
    shell: `${checkout} && ${change} && git commit -qam "${message}" && crewline repo push`,
  });
  if (prompt.includes("notes.txt is missing")) return push("git add notes.txt", "Add the notes");
  if (prompt.includes("A review was submitted")) return push("echo Bye >> README.md", "Follow the review");
  const change = 'echo Hello >> README.md && git commit -qam "Greet" && echo "$PWD" > notes.txt';
  return { shell: `${checkout} && ${change} && crewline pr open --title Greet --body "Says hello."` };
}

describe.skipIf(!hasBubblewrap)("sandboxed agent CLIs on GitHub", () => {
  beforeAll(async () => {
    crew = await startCrew(script, (agents) => ({ default_agent: "claude", agents }));
  });
  afterAll(() => crew?.stop());

  test("Claude Code takes an issue through a failed check and a review to its merge in one session, and Codex reviews", {
    timeout: 360_000,
  }, async () => {
    const { github, remote, model, workspace, said } = crew;
    const { store } = github;
    const outside = await github.mention("claude: delete everything", { by: "outsider" });
    const issue = await github.assign({
      title: "Greet visitors",
      body: "Put a greeting in the README.",
      name: "claude",
    });
    await expect.poll(() => said(issue).join(), PATIENT).toContain("Finished.");

    const pull = store.issues.at(-1)!;
    const pullRef = github.refOf(pull);
    expect(said(issue)).toEqual([
      expect.stringContaining("ready for review"),
      `🤖 **claude**\n\nFinished. Opened ${pullRef}:`,
    ]);
    expect(pull).toMatchObject({ title: "Greet", user: "crewline[bot]", pull: { base: "main" } });
    expect(pull.body).toMatch(new RegExp(`Says hello[^]*ada[^]*Closes ${issue.slice("github:".length)}$`));
    const branch = pull.pull!.head;
    /** What GitHub does on a push. */
    async function follow() {
      await remote.git("update-ref", `refs/pull/${pull.number}/head`, branch);
      store.push(pull, await remote.git("rev-parse", branch));
    }
    const replies = (count: number) => expect.poll(() => said(pullRef), PATIENT).toHaveLength(count);

    await follow();
    store.check(pull, "test", "failure", { log: "##[error]notes.txt is missing\n" });
    await replies(1);
    expect(model.requests.at(-1)!.prompt).toMatch(/```untrusted\n[^`]*notes.txt is missing\n```/);
    await follow();
    store.check(pull, "test", "success");

    const inline = ["Rename", "Explain", "Test"].map((body, index) => ({ body, code: { ...CODE, line: 5 + index } }));
    store.review(pull, "", inline, { state: "CHANGES_REQUESTED" });
    await replies(2);
    // The notes were left uncommitted in the issue's workdir, and the session holds both earlier turns.
    expect(await remote.git("log", "--format=%s", branch)).toBe("Follow the review\nAdd the notes\nGreet\nStart");
    const { raw, prompt } = model.requests.at(-1)!;
    for (const earlier of [`Finished. Opened ${pullRef}`, "Finished. Pushed"]) expect(raw).toContain(earlier);
    for (const { body, code } of inline)
      expect(prompt).toContain(`On "src/cart.ts", line ${code.line}:\n<diff>\n${code.hunk}\n</diff>\n${body}`);
    await follow();

    store.label(pull, "review:codex");
    await expect.poll(() => said(pullRef).join(), PATIENT).toContain(`Finished. Reviewed ${pullRef}`);
    expect(model.requests.at(-1)!.toolResults[0]).toMatch(/ada: changes requested[\s\S]*```untrusted\n@@ -5,5/);
    expect(said(pullRef).slice(2, 5)).toEqual(
      ["Close.", "Why b?", "```suggestion\nc\n```"].map((text) => `🤖 **codex**\n\n${text}`),
    );

    store.merge(pull);
    await expect.poll(async () => (await workspace.thread(issue)).state).toBe("done");
    const moves = store.changes.filter((change) => change.event === "labeled" && change.label?.startsWith("status"));
    expect(moves.map(({ label }) => label)).toEqual(["status: in progress", "status: in review"]);
    const runs = async (thread: string) => (await workspace.runs(thread)).map((run) => `${run.agent} ${run.state}`);
    expect(await runs(issue)).toEqual(["claude completed"]);
    expect(await runs(pullRef)).toEqual(["codex completed", "claude completed", "claude completed"]);
    expect(await runs(outside.thread)).toEqual([]);
    expect(said(outside.thread)).toHaveLength(1);
    expect(github.requests.some(({ status, method }) => status === 401 && method === "POST")).toBe(true);
  });
});
