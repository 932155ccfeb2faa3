import { expect, test } from "vitest";
import { renderMarkdown } from "../../../connectors/markdown/render.ts";
import { chat, tracker } from "./dialects.ts";

/** Shows the zero-width space. */
const render = (markdown, dialect = chat) => renderMarkdown(markdown, dialect).replaceAll("\u200b", "·");

test.each([
  ["[@Anything](mention://agent/qa_bot), [@web](mention://squad/web)", "**qa_bot**, **web**"],
  ["**ask [@qa](mention://agent/qa)**", "**ask qa**"],
  ["[@x](mention://issue/linear:ENG-42)", "linear:ENG-42"],
  ["[@Ann](mention://member/discord:12)!", "<@12>!"],
  ["[@Ann](mention://member/slack:U1)", "@·Ann"],
  ["[@Ann](mention://member/discord:&99)", "@·Ann"],
  ["[@all](mention://all)", "@·all"],
  ["@everyone x@here @acme/team (@qa) &#64;qa", "@·everyone x@·here @·acme/team (@·qa) &#64;·qa"],
  ["<!channel> <!subteam^S1> <@U1> <@&5> <#C1>", "<·!channel> <·!subteam^S1> <@·U1> <@·&5> <·#C1>"],
  ["x@[a](mention://issue/everyone)", "x@·everyone"],
  ["<div>@qa</div>", "<div>@·qa</div>"],
  ["a\n\n<!-- crewline:KEY -->", "a\n\n<!-- crewline·:KEY -->"],
  ["[@qa](https://npmjs.com/@qa/tools)", "[@·qa](https://npmjs.com/%40qa/tools)"],
  ["\ufeffa\r\nb", "a\nb"],
  ["```js\nopen", "```js\nopen\n```"],
  ["````\n```", "````\n```\n````"],
  ["| a | long |\n|-|-|\n| **bcd** | @here |", "```\na   | long\n--- | ------\nbcd | @·here\n```"],
  ["|a|\n|-|\n|[@Ann](mention://member/discord:12)|", "|a|\n|-|\n|<@12>|"],
])("%j is rendered as %j", (markdown, expected) => {
  expect(render(markdown)).toBe(expected);
});

test.each([
  "snake_case, 2 * 3, [x], a < b & c, me@example.com, meet @ noon",
  "https://npmjs.com/package/@qa/tools and <!-- a template's hint -->",
  "```sh\nnpm i @qa/tools <!channel> [@a](mention://agent/a)\n```",
  "`@everyone`\n\n    @indented\n\n> - ~~~\n>   @qa\n>   ~~~",
  "|a|\n|-|\n|b|",
])("%j is unchanged", (markdown) => {
  expect(render(markdown, tracker)).toBe(markdown);
});

test("text beside a ping cannot make it another name", () => {
  expect(render("cc[@a](mention://member/github:acme)/admins", tracker)).toBe("cc @acme /admins");
});

test("a dialect escapes text and code but not pings or quote marks, and defuses only prose", () => {
  const dialect = {
    ...chat,
    escape: (text) => text.replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
    inert: (text) => text.replaceAll("#", "№"),
  };
  expect(render("> a>b #1 `<!here> #1` [@Ann](mention://member/discord:12)\n> c", dialect)).toBe(
    "> a&gt;b №1 `&lt;!here&gt; #1` <@12>\n> c",
  );
});
