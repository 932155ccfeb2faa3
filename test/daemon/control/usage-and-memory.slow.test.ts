import { afterAll, expect, test } from "vitest";
import { setUpAgentCli } from "../../support/agent-clis.ts";
import { startModel } from "../../support/model.ts";
import { createWorkspace } from "../../support/workspace.ts";
import { hasBubblewrap } from "../workdirs/workspace-host.ts";

const NAMES = ["claude", "codex"] as const;
const noteOf = (agent: string) => `Only ${agent} knows that the cart needs port 8443`;

// Each has a model of its own, which so counts for that agent alone. A turn is a tool call and an answer.
const models = await Promise.all(
  NAMES.map((agent) =>
    startModel(({ toolResults }) => {
      return toolResults.length > 0 ? "Done." : { shell: `crewline memory add '${noteOf(agent)}'` };
    }),
  ),
);
afterAll(() => Promise.all(models.map((model) => model.stop())));

const workspace = await createWorkspace();
const [claude, codex] = NAMES.map((name, index) => setUpAgentCli(name, models[index]!.url, workspace.userHome));
Object.assign(workspace.env, claude!.env, codex!.env, { PATH: `${workspace.bin}:${claude!.path}` });
const configWith = (more: object = {}) => ({
  agents: {
    claude: { ...claude!.agent, sandbox: hasBubblewrap, ...more },
    codex: { ...codex!.agent, sandbox: hasBubblewrap, ...more },
  },
  projects: { shop: { sources: ["local"] } },
});
await workspace.writeConfig(configWith());
await workspace.start();

async function turnOfEach(thread: string, text: string) {
  const sent = await workspace.cli(["send", "--wait", "--thread", thread, `claude, codex: ${text}`]);
  expect(sent.exitCode, sent.stderr).toBe(0);
}

test("three turns of one session, the last after a restart, add up to what the model reported", async () => {
  await turnOfEach("usage", "turn ALPHA");
  await turnOfEach("usage", "turn BRAVO");
  await workspace.restart();
  await turnOfEach("usage", "turn CHARLIE");

  const totals = JSON.parse((await workspace.cli(["usage", "--json"])).stdout);
  for (const [index, agent] of NAMES.entries()) {
    const { requests, usage } = models[index]!;
    expect(requests).toHaveLength(6);
    // The earlier tool calls are there only if the session was resumed.
    expect(requests[4]!.raw.split(`crewline memory add '${noteOf(agent)}'`).length - 1).toBe(2);
    expect(totals).toContainEqual(expect.objectContaining({ name: agent, runs: 3, ...usage }));
    const share = { input: usage.input / 3, output: usage.output / 3, cacheRead: usage.cacheRead / 3 };
    const runs = (await workspace.runs("usage")).filter((run) => run.agent === agent);
    expect(runs.map((run) => run.usage)).toMatchObject([share, share, share]);
    const costs = runs.map((run) => run.usage!.costUsd ?? 0);
    for (const cost of costs) expect(cost).toBeCloseTo(costs[0]!, 9);
  }
});

test("a spent daily budget defers the next run with a notice, until it is raised", async () => {
  const { input, output, cacheRead } = models[0]!.usage;
  await workspace.writeConfig(configWith({ daily_budget: `${input + output + cacheRead} tokens` }));
  await workspace.send("later", "claude, codex: about the cart");
  const notices = async () => (await workspace.thread("later")).comments.slice(1).map(({ body }) => body);
  await expect
    .poll(async () => (await notices()).sort())
    .toEqual(NAMES.map((agent) => expect.stringContaining(`\`${agent}\` cannot start yet. Its daily budget`)));
  expect((await workspace.runs("later")).map(({ state }) => state)).toEqual(["deferred", "deferred"]);
  expect(models.map(({ requests }) => requests.length)).toEqual([6, 6]);

  await workspace.writeConfig(configWith({ daily_budget: "1M tokens" }));
  await expect
    .poll(async () => (await workspace.runs("later")).map(({ state }) => state))
    .toEqual(["completed", "completed"]);
});

test("a note is in its agent's first prompt in another thread, and never reaches the other agent", () => {
  for (const [index, agent] of NAMES.entries()) {
    const { requests } = models[index]!;
    expect(requests[6]!.raw).not.toContain("turn ALPHA");
    expect(requests[6]!.prompt).toContain(noteOf(agent));
    expect(models[1 - index]!.requests.filter(({ raw }) => raw.includes(noteOf(agent)))).toEqual([]);
  }
});
