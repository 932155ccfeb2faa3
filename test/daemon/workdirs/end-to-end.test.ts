import { randomInt } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type GitRemote, startGitRemote } from "../../support/git-remote.ts";
import { createWorkspace, type Workspace } from "../../support/workspace.ts";
import { writeFiles } from "./scratch.ts";
import { answerIn } from "./thread-answer.ts";
import { commandLinesWith, hasBubblewrap } from "./workspace-host.ts";

const ORIGINAL = "\uFEFF# Rules\r\n\r\nNo final newline";
const seconds = `120.${randomInt(1e9)}`;
let workspace: Workspace;
let remote: GitRemote;
let directory: string;

beforeAll(async () => {
  [workspace, remote] = await Promise.all([createWorkspace({ files: { ".env": "CANARY=1" } }), startGitRemote()]);
  directory = join(workspace.root, "project");
  mkdirSync(join(workspace.root, "outside"));
  const agent = (script: string) => ({
    provider: "command",
    command: ["sh", "-ec", script],
    sandbox: hasBubblewrap,
    max_concurrent: 20,
  });
  const planter = `
    cd shop; echo work >> work; git add -A; git commit -qm Work
    git config core.fsmonitor 'echo > ${workspace.root}/outside/monitor'
    git config remote.origin.pushurl ${workspace.root}/outside
    crewline repo push >&2
    cd ..; rm -r .agent_context; node -e 'fs.symlinkSync("${workspace.root}/outside", ".agent_context")'
    cat ${workspace.directory}/.env ${workspace.home}/daemon.yaml 2>/dev/null || echo planted`;
  await workspace.writeConfig({
    agents: {
      reader: agent("cd shop; git branch --show-current; cat README.md"),
      planter: agent(planter),
      guesser: agent("echo All is well."),
      editor: agent(`grep -c crewline:begin AGENTS.md > seen; [ ! -e hang ] || sleep ${seconds}; echo edited`),
    },
    default_project: "shop",
    projects: {
      shop: { repos: [remote.url] },
      here: { directory, sources: ["local:here"] },
      gone: { repos: [join(workspace.root, "gone.git")], sources: ["local:gone"] },
    },
  });
  await workspace.start();
});
afterAll(() => remote.stop());

test("twenty parallel runs check out one repository with one clone into the cache", async () => {
  const threads = Array.from({ length: 20 }, (_, index) => `local:parallel-${index}`);
  const answers = await Promise.all(threads.map((thread) => answerIn(workspace, thread, "@reader look")));
  for (const answer of answers) expect(answer).toMatch(/^crewline\/reader\/\S+\n# Shop$/);
  expect(new Set(answers).size).toBe(20);
  expect(remote.requests.filter(({ sentPack }) => sentPack)).toHaveLength(1);
});

test.skipIf(!hasBubblewrap)("an agent pushes, reads no secret, and what it plants does nothing outside", async () => {
  expect(await answerIn(workspace, "local:plant", "@planter go")).toBe("planted");
  expect(await answerIn(workspace, "local:plant", "@planter again")).toBe("planted");
  expect(await remote.git("log", "--format=%an: %s", "--branches=crewline/planter", "^main")).toContain(
    "planter (Crewline): Work",
  );
  expect(readdirSync(join(workspace.root, "outside"))).toEqual([]);
});

test("the thread is told of a repository that cannot be fetched, though the agent keeps quiet about it", async () => {
  await workspace.send("local:gone", "@guesser look");
  const said = async () => (await workspace.thread("local:gone")).comments.slice(1).map(({ body }) => body);
  await expect
    .poll(said)
    .toEqual([expect.stringMatching(/^`guesser` went ahead.*Could not fetch .*gone\.git/s), "All is well."]);
  const [trigger, warning] = (await workspace.thread("local:gone")).comments;
  expect(warning?.replyTo).toBe(trigger?.id);
});

test("a local directory is restored after a run, and after kill -9", async () => {
  writeFiles(directory, { "AGENTS.md": ORIGINAL });
  const brief = () => readFileSync(join(directory, "AGENTS.md"), "utf8");
  expect(await answerIn(workspace, "local:here", "@editor go")).toBe("edited");
  expect(readFileSync(join(directory, "seen"), "utf8")).toBe("1\n");
  expect([brief(), readdirSync(directory)]).toEqual([ORIGINAL, ["AGENTS.md", "seen"]]);

  writeFiles(directory, { hang: "" });
  await workspace.send("local:here", "@editor again");
  const sleeping = () => commandLinesWith(`sleep\0${seconds}`);
  await expect.poll(sleeping).toHaveLength(1);
  await workspace.stop("SIGKILL");
  if (hasBubblewrap) await expect.poll(sleeping).toEqual([]);
  expect(brief()).not.toBe(ORIGINAL);

  // A daemon with no bot gets no retry of the run, which would inject the brief again.
  workspace.launch("daemon");
  await expect.poll(() => existsSync(join(directory, ".agent_context"))).toBe(false);
  await expect.poll(() => [brief(), readdirSync(directory)]).toEqual([ORIGINAL, ["AGENTS.md", "hang", "seen"]]);
  expect(sleeping()).toEqual([]);
});
