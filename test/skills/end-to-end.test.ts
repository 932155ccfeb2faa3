import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadSkill } from "../../skills/load-skill.ts";
import { hasBubblewrap } from "../daemon/workdirs/workspace-host.ts";
import { setUpAgentCli } from "../support/agent-clis.ts";
import { MCP_KEY, startMcpServer } from "../support/mcp-server.ts";
import { startModel } from "../support/model.ts";
import { createWorkspace } from "../support/workspace.ts";
import { REVIEW } from "./fixtures.ts";

const server = await startMcpServer();
const model = await startModel(({ toolResults }) =>
  toolResults.length < 2
    ? { tool: { name: `mcp__docs__${toolResults.length ? "whoami" : "search"}`, input: { query: "pins" } } }
    : toolResults.join("\n"),
);
afterAll(() => Promise.all([server.close(), model.stop()]));

const workspace = await createWorkspace({ env: { DOCS_KEY: MCP_KEY } });
const claude = setUpAgentCli("claude", model.url, workspace.userHome);
const skill = join(workspace.directory, "skills/review");
const writeScript = (name, word) => writeFileSync(join(skill, name), `#!/bin/sh\necho ${word}\n`, { mode: 0o755 });

const LIST = "pwd; for file in .agent_context/skills/*/*; do echo $file; [ -x $file ] && $file; done; true";
const configWith = (skills) => ({
  mcp: { docs: { url: server.url, internal: true, headers: { Authorization: "Bearer ${DOCS_KEY}" } } },
  agents: {
    lister: { provider: "command", command: ["sh", "-c", LIST], skills, sandbox: hasBubblewrap },
    coder: { ...claude.agent, skills: ["./skills/review"], mcp: ["docs"], sandbox: hasBubblewrap },
  },
});

beforeAll(async () => {
  mkdirSync(skill, { recursive: true });
  writeFileSync(join(skill, "SKILL.md"), REVIEW);
  writeScript("old.sh", "first");
  Object.assign(workspace.env, claude.env, { PATH: `${workspace.bin}:${claude.path}` });
  await workspace.writeConfig(configWith(["./skills/review", "builtin:issue-to-pr"]));
  await workspace.start();
});

async function ask(agent) {
  const thread = `local:${agent}`;
  const replies = async () =>
    (await workspace.thread(thread)).comments.filter(({ author }) => author.kind !== "person");
  await workspace.send(thread, `${agent}: go`);
  const asked = (await workspace.runs(thread)).length;
  await expect.poll(async () => (await replies()).length).toBe(asked);
  return (await replies()).at(-1)!.body;
}

test("a changed and an unbound skill are right on the next run in the same workdir", async () => {
  const list = async () => (await ask("lister")).replaceAll(".agent_context/skills/", "").split("\n");
  const [cwd, ...first] = await list();
  expect(first).toEqual(["issue-to-pr/SKILL.md", "review/SKILL.md", "review/old.sh", "first"]);

  renameSync(join(skill, "old.sh"), join(skill, "new.sh"));
  writeScript("new.sh", "second");
  const { hash } = (await loadSkill(skill, { baseDirectory: skill, cacheDirectory: skill })).ref;
  await workspace.bot.waitFor(new RegExp(hash));
  expect(await list()).toEqual([cwd, "issue-to-pr/SKILL.md", "review/SKILL.md", "review/new.sh", "second"]);

  await workspace.writeConfig(configWith(["builtin:issue-to-pr"]));
  expect(await list()).toEqual([cwd, "issue-to-pr/SKILL.md"]);
});

test("Claude Code gets its skill, and calls a remote MCP server whose key it never sees", async () => {
  expect(await ask("coder")).toMatch(/found pins.*Bearer \[redacted\]/s);
  expect(server.calls).toEqual(["search", "whoami"]);
  expect(model.requests[0].raw).toContain("Reviews code.");
  expect(model.requests.map(({ raw }) => raw).join() + workspace.logs()).not.toContain(MCP_KEY);
});
