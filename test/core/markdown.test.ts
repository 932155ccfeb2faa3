import fc from "fast-check";
import { toString as textOf } from "mdast-util-to-string";
import { expect, test } from "vitest";
import { MAX_MARKDOWN_LENGTH, parseMarkdown, spanOf } from "../../core/markdown.ts";

const LINK = "[@dev](mention://agent/dev)";
const nodesOf = (node): any[] => [node, ...(node.children ?? []).flatMap(nodesOf)];
const depthOf = (node) => 1 + (node.children ?? []).reduce((deepest, child) => Math.max(deepest, depthOf(child)), 0);

test("reads tables, task lists and strikethrough, and no frontmatter", () => {
  const types = nodesOf(parseMarkdown("---\na: b\n---\n\n|a|\n|-|\n\n- [x] ~~done~~")).map((node) => node.type);
  expect(types).toEqual(expect.arrayContaining(["heading", "table", "delete"]));
});

test("offsets index the text, after a byte order mark, CRLF and emoji too", () => {
  const before = fc.array(fc.constantFrom("😀", "é", "\r\n", "\ud800", "\0", " ", "a"));
  fc.assert(
    fc.property(fc.constantFrom("", "\ufeff"), before, (mark, parts) => {
      const text = `${mark}a${parts.join("")}a ${LINK}`;
      const { start, end } = spanOf(nodesOf(parseMarkdown(text)).find((node) => node.type === "link"))!;
      expect(text.slice(start, end)).toBe(LINK);
    }),
    { seed: 1 },
  );
});

// Without the limits, most of these take seconds at this size, or overflow the stack.
const n = 30_000;
test.each([
  ["quotes", `${">".repeat(4 * n)} word`],
  ["lists", `${"- 1. ".repeat(n)}word`],
  ["emphasis", `${"*a ".repeat(n / 5)}word${" a*".repeat(n / 5)}`],
  ["punctuation in a URL", `http://a.b/${".".repeat(4 * n)}word`],
  ["URLs in one word", `${"*http://".repeat(n / 2)}word`],
  ["starts of an email address", `${"._".repeat(2 * n)}word`],
  ["line breaks in an open link", `[a](${"\\\n(".repeat(n)}word`],
  ["URLs between tags", `a${"<a>www.\n".repeat(n / 2)}word`],
  ["brackets", `${"[".repeat(n)}word${"]".repeat(n)}`],
  ["table cells", `|word${"|a".repeat(5000)}\n|-${"|-".repeat(5000)}`],
])("thousands of %s give a shallow tree that keeps the text and a later mention", (_name, odd) => {
  const before = process.cpuUsage();
  const root = parseMarkdown(`${odd}\n\n${LINK}`);
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(1500);
  expect(depthOf(root)).toBeLessThan(220);
  expect(textOf(root).includes("word")).toBe(true);
  expect(root.children.at(-1)).toMatchObject({ children: [{ url: "mention://agent/dev" }] });
});

test("a mention past the nesting limit is still in a quote", () => {
  const root = parseMarkdown(`${">".repeat(500)} ${LINK}`);
  expect(root.children.map((node) => node.type)).toEqual(["blockquote"]);
  expect(textOf(root)).toBe(`${">".repeat(400)} @dev`);
});

test("links and code are recognised at the end of a very long list", () => {
  const item = `- https://a.b [x](https://a.b/c_(d)) \`me@a.b\` ${LINK}\n`;
  const last = nodesOf(parseMarkdown(item.repeat(500))).findLast((node) => node.type === "listItem");
  expect(nodesOf(last).flatMap((node) => node.url ?? [])).toEqual(["https://a.b/c_(d)", "mention://agent/dev"]);
  expect(textOf(last)).toBe("https://a.b x me@a.b @dev");
});

test("code that looks like deep nesting is unchanged", () => {
  const code = `${"> ".repeat(200)}\nhttp://a.b/${"!?.".repeat(1000)}`;
  expect(parseMarkdown(`\`\`\`\n${code}\n\`\`\``).children).toMatchObject([{ value: code }]);
});

test("text past the size limit is kept as plain text", () => {
  const root = parseMarkdown(`${"a".repeat(MAX_MARKDOWN_LENGTH)}**end**`);
  expect(textOf(root.children.at(-1))).toBe("**end**");
});
