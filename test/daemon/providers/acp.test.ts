import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import type { ProviderName } from "../../../core/providers.ts";
import { writeFiles } from "../workdirs/scratch.ts";
import { type Ended, openPair } from "./pair.ts";

// Hermes, Kimi and Kiro are not on npm. A scripted agent stands in for them, and shows what they would be told.
async function open(name: ProviderName, { onTestFinished }: TestContext) {
  const pair = await openPair(name);
  onTestFinished(pair.close);
  pair.defaults.agent = { command: [process.execPath, join(import.meta.dirname, "acp-agent.js")] };
  return pair;
}

const told = ({ result }: Ended) => (result.state === "completed" ? JSON.parse(result.text) : result);

test("gives any ACP agent its brief once, its servers, model, thinking level and arguments", async (context) => {
  const pair = await open("acp", context);
  const agent = await pair.start({
    agent: { model: "b", thinking: "max", args: ["--fast"] },
    brief: "Be brief.",
    mcp: { docs: { command: ["/bin/docs", "-v"], env: { A: "1" } }, web: { url: "http://127.0.0.1:1/", headers: {} } },
  });
  expect(told(await agent.turn("One"))).toMatchObject({
    args: ["--fast"],
    texts: ["Be brief.", "One"],
    settings: { llm: "b", depth: "xhigh" },
    mcpServers: [
      { name: "docs", command: "/bin/docs", args: ["-v"], env: [{ name: "A", value: "1" }] },
      { name: "web", type: "http", url: "http://127.0.0.1:1/" },
    ],
  });
  expect(told(await agent.turn("Two")).texts).toEqual(["Two"]);
  expect((await agent.turn("loop")).result).toMatchObject({ failure: { kind: "iteration_limit" } });
});

test.for([
  ["a thinking level that it lacks", { agent: { thinking: "medium" } }, "error", 'no thinking level "medium"'],
  [
    "a missing login, without giving up the session",
    { env: { LOGGED_OUT: "1" }, session: "known" },
    "login",
    "On the host",
  ],
  ["an exit during the turn", {}, "error", "exited with code 2: out of cheese"],
  ["a program that is missing", { agent: { command: ["no-such-agent"] } }, "missing", "no-such-agent"],
] as const)("reports %s", async ([, options, kind, words], context) => {
  const agent = await (await open("acp", context)).start(options as any);
  expect((await agent.turn("crash")).result).toMatchObject({
    failure: { kind, message: expect.stringContaining(words) },
  });
  expect(agent.process.alive).toBe(false);
});

test("gives Hermes its brief, the user's model and its key, but not their servers or chat tokens", async (context) => {
  const pair = await open("hermes", context);
  writeFiles(pair.hostHome, {
    ".hermes/config.yaml": "model: { default: big }\nmcp_servers: { mail: { command: mail } }\nslack: { token: x }",
    ".hermes/.env": "OPENROUTER_API_KEY=dummy-key-of-20-chars\r\nSLACK_BOT_TOKEN=dummy\r\n",
  });
  const brief = "Check in with Ada first.";
  const agent = await pair.start({ brief, agent: { thinking: "off" }, env: { SHOW_FILE: ".hermes/config.yaml" } });
  const { args, file, variables, texts } = told(await agent.turn("Hello"));
  expect({ args, texts }).toEqual({ args: ["acp"], texts: [brief, "Hello"] });
  expect(JSON.parse(file)).toEqual({ model: { default: "big" }, agent: { reasoning_effort: "none" }, mcp_servers: {} });
  expect(variables).toEqual(expect.arrayContaining(["OPENROUTER_API_KEY", "HERMES_HOME"]));
  expect(variables).not.toContain("SLACK_BOT_TOKEN");
  expect(pair.secrets).toEqual(["dummy-key-of-20-chars"]);
});

test.for([
  ["kimi", ".kimi-code/mcp.json"],
  ["kiro", ".kiro/settings/mcp.json"],
] as const)("lets %s inherit the user's servers, but for a namesake of the agent's", async ([name, path], context) => {
  const pair = await open(name, context);
  writeFiles(pair.hostHome, { [path]: '// mine\n{"mcpServers": {"mail": {"command": "mail"}, "docs": {}}}' });
  const agent = await pair.start({
    agent: { inherit_mcp: true, model: "b" },
    env: { SHOW_FILE: path },
    mcp: { docs: { command: ["docs"], env: {} } },
    session: "known",
  });
  const { file, ...rest } = told(await agent.turn("Hello"));
  expect(rest).toMatchObject({ args: ["acp"], settings: { llm: "b" }, mcpServers: [{ name: "docs" }] });
  expect(JSON.parse(file)).toEqual({ mcpServers: { mail: { command: "mail" } } });
});
