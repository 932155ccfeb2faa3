import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { pinTools } from "../../cli/pin-tools.ts";
import { folderWith } from "../skills/fixtures.ts";
import { MCP_KEY, startMcpServer } from "../support/mcp-server.ts";

const server = await startMcpServer();
afterAll(server.close);

const LOGIN = 'headers: { Authorization: "Bearer ${DOCS_KEY}" }';
const FLOW = `{ url: "${server.url}", internal: true, ${LOGIN} }`;

function configure(text) {
  const { at } = folderWith({});
  writeFileSync(at("crewline.yaml"), text);
  const env = { CREWLINE_CONFIG: at("crewline.yaml"), CREWLINE_HOME: at("home"), DOCS_KEY: MCP_KEY };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return () => readFileSync(at("crewline.yaml"), "utf8").replace(/sha256:\w{64}/g, "DIGEST");
}
const states = async (request) =>
  (await pinTools({ server: "Docs", tools: [], ...request })).tools.map(({ state }) => state).join(" ");

test("writes and renews pins, and leaves the rest of the file as it was saved", async () => {
  const before = `\ufeffmcp:\n  docs:   # ours\n    url: ${server.url}\n    internal: true\n    ${LOGIN}\n`;
  const after = "\n# Crew\nagents: {a: {provider:  claude}}\n";
  const saved = (pins) => (before + pins + after).replaceAll("\n", "\r\n");
  const read = configure(saved(""));
  expect(await states({ dryRun: true })).toBe("new new new");
  expect(read()).toBe(saved(""));
  expect(await states({ tools: ["search"] })).toBe("new hidden hidden");
  server.describeSearch("Another description.");
  expect(await states({})).toBe("changed hidden hidden");
  expect(read()).toBe(saved("    pins:\n      search: DIGEST\n"));
  expect(await states({ all: true })).toBe("unchanged new new");
  expect(read()).toBe(saved("    pins:\n      search: DIGEST\n      whoami: DIGEST\n      wait: DIGEST\n"));
});

test("pins an agent's own server, written on one line", async () => {
  const agent = (name, entry) => `  ${name}: { provider: claude, mcp: [{ docs: ${entry} }] }\n`;
  const read = configure(`agents:\n${agent("a", FLOW)}${agent("b", FLOW)}`);
  await expect(states({})).rejects.toThrow("Choose one with --agent");
  await states({ agent: "b" });
  await states({ agent: "b", tools: ["wait"] });
  expect(read()).toBe(`agents:\n${agent("a", FLOW)}${agent("b", FLOW.replace("{", '{ pins: {"wait":"DIGEST"},'))}`);
});

test("says what is wrong, and writes nothing", async () => {
  const text = `agents: { a: { provider: claude } }\nmcp:\n  first: &shared ${FLOW}\n  docs: *shared\n  own: { command: [x] }\n`;
  const read = configure(text);
  await expect(states({ server: "dcos" })).rejects.toThrow("The configuration has: first, docs, own");
  await expect(states({ server: "own" })).rejects.toThrow("is a local program");
  await expect(states({ tools: ["serach"] })).rejects.toThrow("Its tools: search, whoami, wait");
  await expect(states({})).rejects.toThrow(/Add this to it yourself:\npins:\n {2}search: sha256:/);
  vi.stubEnv("DOCS_KEY", "");
  await expect(states({})).rejects.toThrow("${DOCS_KEY} is not set");
  expect(read()).toBe(text);
});
