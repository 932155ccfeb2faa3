import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, test } from "vitest";
import { link } from "../../bot/driven-bot.ts";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { setUpAgentCli } from "../../support/agent-clis.ts";
import { type Reply, startModel } from "../../support/model.ts";
import { threadPath } from "../../support/operator.ts";
import { createWorkspace } from "../../support/workspace.ts";
import { hasBubblewrap } from "../workdirs/workspace-host.ts";

/** Each test names its scene in its first comment; the model then gives that scene's replies in order. */
const scenes = new Map<string, Reply[]>();
const model = await startModel(({ raw }) => [...scenes].find(([scene]) => raw.includes(scene))?.[1].shift() ?? "Idle.");
const requestsIn = (scene: string) => model.requests.filter(({ raw }) => raw.includes(scene));
const slack = await startLoopbackSlack();
afterAll(() => Promise.all([model.stop(), slack.close()]));

const workspace = await createWorkspace({ split: true, env: slack.env });
const claude = setUpAgentCli("claude", model.url, workspace.userHome);
const codex = setUpAgentCli("codex", model.url, workspace.userHome);
const LEAD = `grep -q 'Shipped in' && echo 'All is done.' || echo '${link("claude")} ship it, scene-question'`;
Object.assign(workspace.env, claude.env, codex.env, { PATH: `${workspace.bin}:${claude.path}` });
await workspace.writeConfig({
  agents: {
    claude: { ...claude.agent, approvals: ["echo"], sandbox: hasBubblewrap },
    codex: { ...codex.agent, approvals: ["echo"], sandbox: hasBubblewrap },
    lead: { provider: "command", command: ["sh", "-c", LEAD], sandbox: hasBubblewrap },
  },
  squads: { web: { leader: "lead", members: ["claude"] } },
  connectors: { slack: slack.config },
});
await workspace.start();

const said = async (thread: string) =>
  (await workspace.thread(thread).catch(() => undefined))?.comments.map(({ body }) => body) ?? [];
const states = async (thread: string) => (await workspace.runs(thread)).map(({ agent, state }) => `${agent} ${state}`);
const waiting = async (thread: string) => (await workspace.runs(thread))[0]?.waiting;
const steering = async (thread: string) =>
  workspace.daemon.waitFor(new RegExp(`${(await workspace.runs(thread))[0]!.id}.*steering`));
const workdirOf = (scene: string) => /\/[^\s"\\]+\/workdir/.exec(requestsIn(scene)[0]?.raw ?? "")?.[0] ?? "/none";

test.concurrent.for(["claude", "codex"])(
  "%s gets a comment sent during a tool call in its next model request, with no second run",
  async (agent, { expect }) => {
    const [scene, thread] = [`scene-steer-${agent}`, `local:steer-${agent}`];
    scenes.set(scene, [{ shell: ": > waiting; until [ -e go ]; do sleep 0.05; done" }, "Both are done."]);
    await workspace.send(thread, `${agent}: ${scene}`);
    await expect.poll(() => existsSync(join(workdirOf(scene), "waiting"))).toBe(true);

    const sent = workspace.cli(["send", "--wait", "--thread", thread, "Also add BRAVO."]);
    await steering(thread);
    writeFileSync(join(workdirOf(scene), "go"), "");
    expect(await sent).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Both are done.") });
    expect(requestsIn(scene).map(({ raw }) => raw.split("Also add BRAVO").length - 1)).toEqual([0, 1]);
    expect(await states(thread)).toEqual([`${agent} completed`]);
  },
);

test.concurrent("a question holds back the leader until another person has answered and the worker has finished", async ({
  expect,
}) => {
  scenes.set("scene-question", [{ shell: "crewline ask 'Which colour?'" }]);
  const { thread } = await slack.mention("web: ship the button");
  await expect.poll(() => waiting(thread)).toMatch(/Waiting for an answer/);
  expect(await states(thread)).toEqual(["claude completed", "lead completed"]);
  await expect
    .poll(() => slack.posts(thread).find(({ text }) => text.includes("Which colour?"))?.text)
    .toContain(`<@UADA>`);

  // The provider's own question tool does the same.
  const options = ["Dark", "Light"].map((label) => ({ label, description: `${label} green` }));
  const questions = [{ question: "Which shade?", header: "Shade", multiSelect: false, options }];
  scenes.set("scene-question", [{ tool: { name: "AskUserQuestion", input: { questions } } }]);
  slack.say({ thread, user: "UBOB", text: "Green." });
  await expect.poll(async () => (await said(thread)).at(-1)).toContain("Which shade?\n\n- Dark: Dark green");
  expect(await states(thread)).toEqual(["claude completed", "claude completed", "lead completed"]);

  scenes.set("scene-question", ["Shipped in dark green."]);
  await slack.comment(thread, "Dark.");
  await expect.poll(async () => (await said(thread)).slice(-2)).toEqual(["Shipped in dark green.", "All is done."]);
  expect(requestsIn("scene-question").at(-1)!.raw).toMatch(/crewline ask 'Which colour.*Green\..*Which shade.*Dark\./s);
  expect((await workspace.runs(thread)).map(({ waiting }) => waiting)).toEqual(Array(5).fill(null));
});

test("a command runs once if approved and never if denied; an outsider's word and a restart change nothing", async ({
  expect,
}) => {
  const cases = await Promise.all(
    ["claude", "codex"].map(async (agent) => {
      const scene = `scene-approval-${agent}`;
      scenes.set(scene, [
        { shell: "ls | sh -c '/bin/echo denied >> log'" },
        { shell: "echo approved >> log" },
        "Done.",
      ]);
      const { thread } = await slack.mention(`${agent}: ${scene}`);
      await expect.poll(() => waiting(thread)).toBe("Waiting for approval 1.");
      await slack.comment(thread, "approve", { by: "outsider" });
      const decisions = () => workspace.api("GET", threadPath(thread, "/why"));
      await expect.poll(async () => (await decisions()).at(-1).reason).toBe("Its author is not trusted.");
      await slack.comment(thread, "Deny.");
      await expect.poll(() => waiting(thread)).toBe("Waiting for approval 2.");
      await expect.poll(() => slack.posts(thread).some(({ text }) => text.includes("approve 2"))).toBe(true);
      await slack.comment(thread, "Also add CHARLIE.");
      await steering(thread);
      return { agent, scene, thread, log: join(workdirOf(scene), "log") };
    }),
  );
  await workspace.bot.stop("SIGKILL");
  await workspace.serve("bot");
  for (const { agent, scene, thread, log } of cases) {
    expect(existsSync(log)).toBe(false);
    await slack.comment(thread, "approve");
    await slack.comment(thread, "approve 2");
    await expect.poll(() => states(thread)).toEqual([`${agent} completed`]);
    expect(readFileSync(log, "utf8")).toBe("approved\n");
    expect(
      requestsIn(scene)
        .at(-1)!
        .raw.match(/Also add CHARLIE/g),
    ).toHaveLength(1);
  }
});
