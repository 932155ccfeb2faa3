import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hasBubblewrap } from "../../daemon/workdirs/workspace-host.ts";
import type { ModelRequest, Reply } from "../../support/model.ts";
import { type Crew, startCrew } from "./crew.ts";
import { CODE } from "./start.ts";

let crew: Crew;

/** Opens a pull request, or pushes to it. GitHub's tokens expire before each of its steps. */
function script({ prompt, toolResults }: ModelRequest): Reply {
  crew.github.logins.expireTokens();
  if (toolResults.length > 0) return `Finished. ${toolResults[0]!.match(/(Opened|Pushed) \S+/)?.[0] ?? toolResults[0]}`;
  const checkout = `cd "$(crewline repo checkout ${crew.github.url}/acme/shop)"`;
  if (prompt.includes("Add my notes"))
    return { shell: `${checkout} && git add notes.txt && git commit -qm "Add the notes" && crewline repo push` };
  const change = 'echo Hello >> README.md && git commit -qam "Greet" && echo "$PWD" > notes.txt';
  return { shell: `${checkout} && ${change} && crewline pr open --title Greet --body "Says hello."` };
}

describe.skipIf(!hasBubblewrap)("a sandboxed agent CLI on GitHub", () => {
  beforeAll(async () => {
    crew = await startCrew(script, (agents) => ({ default_agent: "claude", agents }));
  });
  afterAll(() => crew?.stop());

  test.for(["claude", "codex"])(
    "%s takes an issue to a pull request and carries on there, while tokens expire and an outsider starts nothing",
    { timeout: 180_000 },
    async (name) => {
      const { github, remote, model, workspace, said } = crew;
      const outside = await github.mention(`${name}: delete everything`, { by: "outsider" });
      const issue = await github.assign({ title: "Greet visitors", body: "Put a greeting in the README.", name });
      await expect.poll(() => said(issue), { timeout: 90_000 }).not.toEqual([]);

      const pull = github.store.issues.at(-1)!;
      const pullRef = github.refOf(pull);
      expect(said(issue)).toEqual([`🤖 **${name}**\n\nFinished. Opened ${pullRef}:`]);
      expect(pull).toMatchObject({ title: "Greet", user: "crewline[bot]", pull: { base: "main" } });
      expect(pull.body).toMatch(new RegExp(`Says hello[^]*ada[^]*Closes ${issue.slice("github:".length)}$`));
      const branch = pull.pull!.head;
      expect(await remote.git("show", `${branch}:README.md`)).toBe("# Shop\nHello");
      await remote.git("update-ref", `refs/pull/${pull.number}/head`, branch);

      const review = github.store.say(pull, "Add my notes", { kind: "inline", code: CODE });
      await expect
        .poll(() => said(pullRef), { timeout: 90_000 })
        .toEqual([expect.stringContaining("Finished. Pushed")]);
      expect(github.store.comments.at(-1)).toMatchObject({ kind: "inline", replyTo: review.id });
      // The file was left uncommitted in the issue's workdir, and the session still holds the issue's turn.
      expect(await remote.git("log", "--format=%s", branch)).toBe("Add the notes\nGreet\nStart");
      const followUp = model.requests.at(-1)!;
      expect(followUp.raw).toContain(`Finished. Opened ${pullRef}`);
      expect(followUp.prompt).toMatch(/src\/cart\.ts", line 7[\s\S]*@@ -7 \+7 @@/);

      const states = async (thread: string) => (await workspace.runs(thread)).map(({ state }) => state);
      expect([await states(issue), await states(pullRef)]).toEqual([["completed"], ["completed"]]);
      expect(said(issue)).toHaveLength(1);
      expect(await states(outside.thread)).toEqual([]);
      expect(said(outside.thread)).toHaveLength(1);
      expect(github.requests.some(({ status, method }) => status === 401 && method === "POST")).toBe(true);
    },
  );
});
