import { expect, test } from "vitest";
import { filesIn } from "../../../connectors/github/files.ts";
import { linkMentions, splitMarker } from "../../../connectors/github/format.ts";
import { hostsOf } from "../../../connectors/github/hosts.ts";
import { highestPriority, openState } from "../../../connectors/github/labels.ts";
import { BOT_MENTION } from "../../../core/mention-links.ts";

test.for(["@Crewline", "(@crewline)", "Done.@crewline, go", "**@crewline**: go", "ask @crewline.", "@crewline's turn"])(
  "%s mentions the bot",
  (text) => {
    expect(linkMentions(text, "crewline")).toBe(text.replace(/@crewline/i, BOT_MENTION));
  },
);

test.for([
  "me@crewline.com",
  "npm i @crewline/tools",
  "`@crewline`",
  "```\n@crewline\n```",
  "https://medium.com/@crewline",
  "[@coder](mention://agent/coder)",
])("%j mentions nobody", (text) => {
  expect(linkMentions(text, "crewline")).toBe(text);
});

test("a longer login and an agent's name are other people", () => {
  expect(linkMentions("@crewline-dev @coder", "crewline")).toBe(
    "[@crewline-dev](mention://member/github:crewline-dev) [@coder](mention://member/github:coder)",
  );
});

test("only a marker on the last line is a post's key", () => {
  expect(splitMarker("hi\n\n<!-- crewline:a -->\n\n<!-- crewline:b -->\n").postKey).toBe("b");
  expect(splitMarker("> hi\n> <!-- crewline:a -->").postKey).toBeUndefined();
  expect(splitMarker("<!-- crewline:a -->\nand then?").postKey).toBeUndefined();
});

test.for([
  [["P0", "p3"], "urgent"],
  [["Priority: High"], "high"],
  [["priority/p2"], "medium"],
  [["priority-low"], "low"],
  [["high", "p10", "priority: unknown"], "none"],
] as const)("labels %j mean priority %s", ([labels, priority]) => {
  expect(highestPriority([...labels])).toBe(priority);
});

test.for([
  [["Status: In Progress"], "in_progress"],
  [["status/in-review", "status: in progress"], "in_review"],
  [["status: in progress", "status:backlog"], "backlog"],
  [["backlog"], "todo"],
] as const)("labels %j mean state %s", ([labels, state]) => {
  expect(openState([...labels])).toBe(state);
});

test("uploads are found in Markdown, HTML and plain text, on GitHub's hosts only", () => {
  const text = `![shot](https://github.com/user-attachments/assets/a1)
<img src="https://github.com/acme/shop/assets/7/b2" />
See https://user-images.githubusercontent.com/1/c3.png.
https://github.com/acme/shop/pull/1/files https://github.com.example.com/user-attachments/assets/d4
http://github.com/user-attachments/assets/e5 https://raw.githubusercontent.com/acme/shop/main/f6.png`;
  const files = filesIn(text, hostsOf(), { thread: "github:acme/shop#1", commentId: "2" });
  expect(files.map(({ name }) => name)).toEqual(["shot", "b2", "c3.png"]);
});
