import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseConfig } from "../../../core/config/load.ts";
import { UserError } from "../../../core/errors.ts";

const CODER = "agents:\n  coder: { provider: claude }\n";
const agent = (keys: string) => `agents:\n  a: { provider: claude, ${keys} }\n`;

function problems(text: string): string {
  try {
    parseConfig(text);
    return "";
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return error.message;
  }
}

test("gives every problem at once, each with its line, its key and a suggestion, also inside unions", () => {
  const text = `default_agent: codr
agents:
  coder:
    provider: cluade
    sandbox: { reed: [/srv] }
    mcp:
      - docs: { url: "https://example.com", header: {} }
  script:
    provider: command
squads:
  web: { leader: coder, members: [{ name: script, rol: tests }] }
`;
  expect(problems(text).split("\n")).toEqual([
    'crewline.yaml:1: default_agent names "codr", which is not under agents or squads. Did you mean "coder"?',
    'crewline.yaml:4: agents.coder.provider has an unknown value. Did you mean "claude"?',
    'crewline.yaml:5: agents.coder.sandbox.reed is not a known key. Did you mean "read"?',
    'crewline.yaml:7: agents.coder.mcp[0].docs.header is not a known key. Did you mean "headers"?',
    "crewline.yaml:8: agents.script.command is required with provider command. Write it like [node, agent.js].",
    'crewline.yaml:11: squads.web.members[0].rol is not a known key. Did you mean "role"?',
  ]);
});

test.each([
  ["", "agents is required"],
  [`\`\`\`yaml\n${CODER}\`\`\``, "Remove the ``` lines"],
  [`default_agent:\u00A0coder\n${CODER}`, ":1: This line has a no-break space"],
  ["agents:\n\u00A0\u00A0coder: { provider: claude }", ":2: This line has a no-break space"],
  ["- a", "The file must be a map"],
  [`${CODER}  coder: { provider: codex }`, ':3: "coder" is set twice'],
  ["agents:\n\tcoder: {}", ":2: A tab is used"],
  [`${CODER}---\n${CODER}`, "A second YAML document"],
  [`${CODER}squads: { Coder: { leader: coder } }`, "squads.Coder has the same name as agents.coder"],
  [`${CODER}people: { Stop: {} }`, "people.Stop is a word with its own meaning"],
  [`${CODER}squads: { web: { leader: coder, members: [coder, CODER] } }`, 'lists "coder" a second time'],
  [`${CODER}default_project: shop`, 'names "shop", which is not under projects'],
  [`${CODER}projects: { a: { sources: [slack:C1] }, b: { sources: [Slack:c1] } }`, "claims slack:C1, as project a"],
  [`${CODER}projects: { a: { env: { HOME: /x } } }`, "projects.a.env.HOME is set by Crewline"],
  [`${CODER}limits: { idle: 30 }`, "limits.idle must be a duration with a unit"],
  [`${agent("fallback: b")}  b: { provider: codex, fallback: A }`, "goes in a circle (a → b → a)"],
  [agent(`description: ${"😀".repeat(256)}`), "is over 255 characters"],
  [agent("env: { CREWLINE_TOKEN: x }"), "env.CREWLINE_TOKEN is set by Crewline"],
  [agent("env: { CODEX_HOME: x }"), "env.CODEX_HOME is set by Crewline"],
  [agent("mcp: [docs]"), 'names "docs", which is not under mcp'],
  [agent("allow: [slak:U1]"), "must start with one of"],
  [agent("allow: [alice]"), "not under people"],
  [agent("sandbox: no"), "sandbox must be true or false"],
  [agent("model: "), "model has no value"],
  [agent("max_concurrent: 0"), "must be at least 1"],
  ["agents: { a: { provider: command, command: [x], inherit_mcp: true } }", "provider command has no MCP"],
  ["agents: { a: { provider: command, command: [x], thinking: low } }", "thinking cannot be set"],
])("refuses %j", (text, message) => {
  expect(problems(text)).toContain(message);
});

test("an empty key is an empty map or list, and an emptied allow list lets nobody in", () => {
  const config = parseConfig("agents:\n  a:\n    provider: Claude\n    allow:\nsquads:\nconnectors:\n  slack:\n");
  expect(config).toMatchObject({
    agents: { a: { provider: "claude", allow: [] } },
    squads: {},
    connectors: { slack: {} },
  });
});

test("unquoted numbers stay as they were typed where text is wanted, also through a merge", () => {
  const config = parseConfig(`agents:
  a: &base { provider: claude, description: ${"😀".repeat(255)}, env: { VERSION: 1.10, PIN: 007, ON: true } }
  b: { <<: *base, args: [--retries, 3] }
people: { ann: { discord: 1100000000000000001 } }`);
  expect(config.agents.b).toMatchObject({ env: { VERSION: "1.10", PIN: "007", ON: "true" }, args: ["--retries", "3"] });
  expect(config.people.ann?.discord).toBe("1100000000000000001");
});

test("references are rewritten to their key's spelling", () => {
  const config = parseConfig(`default_agent: WEB
default_project: SHOP
agents: { Coder: { provider: claude, fallback: SPARE, allow: [ANN, "Slack: U1"], mcp: [DOCS] }, spare: { provider: codex } }
people: { Ann: {} }
mcp: { Docs: { command: [docs] } }
squads: { Web: { leader: coder, members: [ann] } }
projects: { Shop: { default_agent: CODER } }`);
  expect(config).toMatchObject({
    default_agent: "Web",
    default_project: "Shop",
    agents: { Coder: { fallback: "spare", allow: ["Ann", "slack:U1"], mcp: ["Docs"] } },
    squads: { Web: { leader: "Coder", members: [{ name: "Ann" }] } },
    projects: { Shop: { default_agent: "Coder" } },
  });
});

test.each([
  "[TOKEN=hunter2]",
  "TOKEN=hunter2",
  "{ TOKEN=hunter2 }",
  "{ TOKEN:hunter2 }",
  "{ TOKEN: abc,hunter2 }",
  "{ TOKEN: [hunter2] }",
  "{ PATH: hunter2 }",
  "\n      TOKEN: *hunter2",
  "\n      TOKEN: !hunter2",
  "\n      TOKEN: >hunter2",
  "\n      TOKEN: &hunter2",
  "\n      TOKEN: hunter2: x",
  '\n      TOKEN: "hunter2\\q"',
])("refuses env written as %j without printing the value", (env) => {
  const message = problems(`agents:\n  a:\n    provider: claude\n    env: ${env}\n`);
  expect(message).toMatch(/^crewline.yaml:[45]: /);
  expect(message).not.toContain("hunter2");
});

test("takes a whole number in quotes", () => {
  expect(parseConfig(`${CODER}limits: { runs_per_request: "12" }`).limits.runs_per_request).toBe(12);
  expect(problems(`${CODER}limits: { runs_per_request: "1,200" }`)).toContain("must be a number");
});

test("refuses runaway aliases and nesting", () => {
  const levels = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${`*l${n},`.repeat(9)}]`);
  expect(problems(["l0: &l0 [x]", ...levels].join("\n"))).toContain("Aliases must expand at most");
  expect(problems(`agents: ${"[".repeat(20_000)}`)).toContain("nested too deeply");
  expect(problems("agents: &loop { a: *loop }")).toContain("not in a circle");
});

test("any value at any key gives a configuration or a located problem", () => {
  const top = fc.constantFrom("agents", "squads", "people", "projects", "mcp", "connectors", "limits", "default_agent");
  const inner = fc.constantFrom("provider", "env", "mcp", "sandbox", "allow", "members", "sources", "fallback", "url");
  const value = fc.jsonValue({ maxDepth: 2 });
  const entry = fc.dictionary(inner, value).map((keys) => ({ a: { provider: "claude", ...keys } }));
  fc.assert(
    fc.property(fc.dictionary(top, fc.oneof(value, entry)), (data) => {
      expect(problems(stringify(data))).toMatch(/^$|^crewline.yaml:\d+: /);
    }),
    { seed: 1, numRuns: 100 },
  );
});
