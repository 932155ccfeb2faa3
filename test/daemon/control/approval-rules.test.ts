import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConfig } from "../../../core/config/load.ts";
import { approvalReason } from "../../../daemon/control/approval-rules.ts";

const RULES = ["git push", "rm -rf", "terraform"];
const asks = (command: string) => approvalReason(RULES, "Bash", command) !== undefined;
const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

test("a listed command asks however it is nested", () => {
  const wrappers = [
    (command) => `echo ok | ${command}`,
    (command) => `( cd /tmp && ${command} )`,
    (command) => `echo "$( ${command} )"`,
    (command) => `sh -c ${quote(command)}`,
    (command) => `env -i A=1 /bin/bash -o pipefail -lc ${quote(command)}`,
    (command) => `eval ${quote(command)}`,
    (command) => `if true; then ${command}; fi`,
    (command) => `timeout 5 sudo -u root sh -c ${quote(command)} &\nwait`,
  ];
  const spellings = [
    ...["git push", "/usr/bin/git -C .. push", "g'i't \"push\"", "\\git pu\\\nsh", "$'\\x67it' push", "GIT push"],
    ...["rm -fr a", "rm -r -v -f a", "find . -exec rm -rf {} +", "./bin/terraform apply", "env X=1 terraform"],
    ...["$TOOL apply", "/bin/r? -rf a", "git $(cat verb)", "git -C . $VERB", "xargs -n1 $TOOL", "cat steps | sh"],
    ...["source <(cat steps)", `node -e 'execSync("git push")'`],
  ];
  const nesting = fc.array(fc.constantFrom(...wrappers), { maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom(...spellings), nesting, (command, layers) =>
      asks(layers.reduce((inner, wrap) => wrap(inner), command)),
    ),
    { seed: 6, numRuns: 400 },
  );
});

test.each([
  "git status && git diff | head",
  "/bin/bash -c 'git log -3'",
  'git commit -m "$(cat message)"',
  "rm note.txt",
  "ls *.ts; cat $HOME/a; [ -f b ] && . ./env.sh",
  "env CI=$CI npm test",
  "cat > a.js <<'END'\n${x} = {a: [1]};\nEND",
  "sh build.sh",
])("%j does not ask", (command) => expect(asks(command)).toBe(false));

test("what cannot be read asks", () => {
  const huge = [
    "echo 'open",
    "$(".repeat(50_000),
    `env ${"-i ".repeat(5000)}ls`,
    "env -i eval ".repeat(2000),
    "ls ".repeat(200_000),
  ];
  expect(huge.map(asks)).toEqual(huge.map(() => true));
});

test.each([
  ["shell", "Bash", true],
  ["Bash", "shell", true],
  ["edit", "apply_patch", true],
  ["webfetch", "WebFetch", true],
  ["mcp__docs__*", "mcp__docs__search", true],
  ["mcp__docs__search", "search (docs MCP Server)", true],
  ["mcp__docs", "mcp__docs__search", true],
  ["mcp__*", "docs-search", true],
  ["mcp__*", "Read", false],
  ["*", "Read", true],
  ["mcp__docs__delete", "mcp__docs__search", false],
  ["edit", "Read", false],
  ["edit", "Bash", false],
  ["git push", "Write", false],
])("%s applies to the tool %s: %s", (rule, tool, applies) => {
  expect(approvalReason([rule], tool, "git push; edit") !== undefined).toBe(applies);
});

test("approvals that could not work are refused in the configuration", () => {
  expect(() => parseConfig("agents: {a: {provider: pi, approvals: [rm]}}")).toThrow(/pi cannot ask/);
  expect(() => parseConfig("agents: {a: {provider: claude, approvals: ['Bash(rm:*)']}}")).toThrow(/plain words/);
});
