import fc from "fast-check";
import { expect, test } from "vitest";
import { chatToMarkdown, replaceOutsideCode } from "../../../connectors/markdown/inbound.ts";

const link = (text) => replaceOutsideCode(text, /<@(\w+)>/g, (match) => `[${match[1]}](m)`);

test.each([
  ["<@A> 😀 `<@B>` <@C>", "[A](m) 😀 `<@B>` [C](m)"],
  ["```\n<@A>\n```\r\n<@B>", "```\n<@A>\n```\r\n[B](m)"],
  ["help!<@A>", "help\\![A](m)"],
  ["a ` <@A>", "a ` [A](m)"],
])("mentions in %j are replaced outside code", (text, expected) => {
  expect(link(text)).toBe(expected);
});

test.each([
  ["run ```a\nb``` <@A>", "run\n```a\nb\n```\n[A](m)"],
  ["```echo <@A>\ndone``` <@B>", "```\necho <@A>\ndone\n```\n[B](m)"],
  ["```js\nx\n```\n\ntext", "```js\nx\n```\n\ntext"],
  ["``` <@A>", "\\`\\`\\` [A](m)"],
  ["> quoted\n> more\n<@A> look", "> quoted\n> more\n\n[A](m) look"],
  ["    <@A> look", "\u00a0\u00a0\u00a0\u00a0[A](m) look"],
  ["- a\n    - b", "- a\n    - b"],
])("the chat message %j keeps its code, quotes and mentions apart", (message, expected) => {
  expect(link(chatToMarkdown(message))).toBe(expected);
});

test("no indentation, list marker or tilde in a chat message turns a mention into code", () => {
  const bits = fc.constantFrom(" ", "    ", "\t", "- ", "* ", "1. ", "> ", "\n", "\n\n", "~~~", "a", "<@A>");
  fc.assert(
    fc.property(fc.array(bits, { size: "medium" }), (parts) => {
      expect(link(chatToMarkdown(parts.join("")))).not.toContain("<@A>");
    }),
    { seed: 1, numRuns: 500 },
  );
});
