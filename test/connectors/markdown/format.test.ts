import fc from "fast-check";
import { expect, test } from "vitest";
import { sizeIn } from "../../../connectors/markdown/dialect.ts";
import { formatMarkdown } from "../../../connectors/markdown/format.ts";
import { parseMarkdown } from "../../../core/markdown.ts";
import { chat, tracker } from "./dialects.ts";

const FAMILY = "👨‍👩‍👧‍👦";
const runs = { seed: 1, numRuns: 150 };
const nodesOf = (node): any[] => [node, ...(node.children ?? []).flatMap(nodesOf)];
const valuesIn = (posts, type) =>
  posts.flatMap((post) => nodesOf(parseMarkdown(post)).filter((node) => node.type === type)).map(({ value }) => value);
const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index));

test("cuts between blocks, and keeps whole a block that fits", () => {
  const blocks = ["a".repeat(100), `\`\`\`\n${"b\n".repeat(120)}\`\`\``, "c".repeat(200)];
  expect(formatMarkdown(blocks.join("\n\n"), tracker)).toEqual(blocks);
});

test("a long line of code with emoji at the cut points arrives whole, in fences of its language", () => {
  const code = `x${FAMILY}`.repeat(500);
  const posts = formatMarkdown(`\`\`\`ts\n${code}\n\`\`\``, chat);
  expect(posts).toHaveLength(4);
  for (const post of posts) expect(post).toMatch(new RegExp(`^\`\`\`ts\n(x|${FAMILY})+\n\`\`\`$`));
  expect(valuesIn(posts, "code").join("")).toBe(code);
});

test.each([
  ["at the top", "", ""],
  ["in a quote", "", "> "],
  ["in a nested list", "1. one\n   - two\n", "     "],
  ["in a quoted list", "> - one\n", ">   "],
])("long code %s keeps its lines and indentation", (_where, before, prefix) => {
  const lines = numbered(80, (index) => (index % 7 === 3 ? "" : `${" ".repeat(index % 5)}npm i @qa/tool${index}`));
  const markdown = before + ["~~~", ...lines, "~~~"].map((line) => prefix + line).join("\n");
  expect(valuesIn(formatMarkdown(markdown, tracker), "code").join("\n")).toBe(lines.join("\n"));
});

test("each part of a long table has its header", () => {
  const header = "| name | value |\n|-|-|\n";
  const rows = numbered(60, (index) => `| row | ${index} |`);
  const posts = formatMarkdown(header + rows.join("\n"), tracker);
  expect(posts.every((post) => post.startsWith(header))).toBe(true);
  expect(posts.flatMap((post) => post.slice(header.length).split("\n"))).toEqual(rows);
});

test("a long list is cut between items and keeps its numbers", () => {
  const items = numbered(40, (index) => `${index + 1}. item with words`);
  expect(formatMarkdown(items.join("\n"), tracker).join("\n")).toBe(items.join("\n"));
});

test("a long paragraph is cut between words, never inside a link or code", () => {
  const posts = formatMarkdown("see `npm i @qa/tools` [@Ann B](mention://member/github:ann) ".repeat(50), tracker);
  expect(posts.join(" ")).toBe("see `npm i @qa/tools` @ann ".repeat(50).trim());
});

test("a link's definition stays visible when it lands in another post", () => {
  const posts = formatMarkdown(`[docs][1] ${"word ".repeat(100)}\n\n[1]: https://example.com`, tracker);
  expect(posts.at(-1)).toContain("\\[1]: https://example.com");
});

const bits = fc.constantFrom(
  ...["\n", "\n\n", "\r\n", " ", "    ", "\t", "> ", "- ", "1. ", "# ", "```", "\n```\n", "~~~", "`", "**", "_", "\\"],
  ...["|", "\n|a|b|\n|-|-|\n", "[", "](x)", "<b>", "<!--", "-->", "@everyone", "@qa", "<!channel>", "<@1>"],
  ...[
    "[@a](mention://agent/a)",
    " 字",
    " 文文文文文文文文文文文文文文",
    " 😀",
    ` ${FAMILY}`,
    " 語 語 語 語 語 語 語 語",
  ],
);
const markdown = fc.array(bits, { maxLength: 250, size: "max" }).map((parts) => parts.join(""));

test("any text gives posts that fit, lose and tear nothing, close their fences and ping nobody", () => {
  const content = (text) => text.match(new RegExp(`[字文語]|😀|${FAMILY}`, "gu"))?.join("");
  fc.assert(
    fc.property(markdown, fc.constantFrom(tracker, { ...chat, tables: true, limit: 200 }), (text, dialect) => {
      const posts = formatMarkdown(text, dialect);
      // A table's header is repeated on purpose.
      if (valuesIn([text], "table").length === 0) expect(content(posts.join("\n"))).toBe(content(text));
      for (const post of posts) {
        expect(sizeIn(dialect, post)).toBeLessThanOrEqual(dialect.limit);
        expect(post).not.toMatch(/\p{Surrogate}/u);
        expect(valuesIn([`${post}\n\nFOOTER`], "code").join()).not.toContain("FOOTER");
        expect(valuesIn([post], "text").join(" ")).not.toMatch(/@everyone|(^|\W)@qa|<!channel|<@1/);
      }
    }),
    runs,
  );
});

test("a reply of 1 MiB arrives whole", () => {
  const section = (index) =>
    `## Part ${index}\n\n${"Some **words** 😀. ".repeat(40)}\n\n\`\`\`\n${"code\n".repeat(60)}\`\`\``;
  const text = numbered(1000, section).join("\n\n");
  expect(formatMarkdown(text, chat).join("").replace(/\s|`/g, "") === text.replace(/\s|`/g, "")).toBe(true);
});
