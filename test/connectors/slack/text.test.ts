import fc from "fast-check";
import { visit } from "unist-util-visit";
import { expect, test } from "vitest";
import { contentOf, formatForSlack, lookOf } from "../../../connectors/slack/format.ts";
import { messageSchema, toComment } from "../../../connectors/slack/messages.ts";
import { escapeMrkdwn } from "../../../connectors/slack/mrkdwn.ts";
import { parseMarkdown } from "../../../core/markdown.ts";
import { BOT_MENTION, mentionUrl } from "../../../core/mention-links.ts";

const self = { userId: "UBOT", botId: "BBOT", scopes: ["chat:write.customize"] };
const read = (fields: object) => toComment(self, messageSchema.parse({ ts: "1.000100", user: "UADA", ...fields }));

function addressesBot(markdown: string) {
  let found = false;
  visit(parseMarkdown(markdown), (node) => {
    found ||= node.type === "link" && node.url === mentionUrl("bot", "crewline");
    return node.type === "blockquote" ? "skip" : undefined;
  });
  return found;
}

test.each([
  ["<@UBOT|crewline> ask <@UBOB>", `${BOT_MENTION} ask [@UBOB](mention://member/slack:UBOB)`],
  ["<!here> <!subteam^S1|@qa>", "[@here](mention://all/all) [@qa](mention://member/slack:S1)"],
  ["in <#C1|general> on <!date^1^{date}|May 4>", "in #general on May 4"],
  ["*bold* _italic_ ~gone~ 2*3*4 src/*/a*", "**bold** _italic_ ~~gone~~ 2*3*4 src/*/a*"],
  ["<https://a.test/x_(y)?a=1&amp;b=2|the [docs]>", "[the \\[docs\\]](https://a.test/x_%28y%29?a=1&b=2)"],
  ["<http://main.py|main.py> <https://a.test> <mailto:a@b.test|a@b.test>", "main.py https://a.test a@b.test"],
  ["a &lt; b &amp;&amp; c &gt; d &amp;lt;", "a < b && c > d &lt;"],
  ["`*a* <@UBOT> <http://x.py|x.py> &lt;b&gt;`", "`*a* @UBOT x.py <b>`"],
  ["see ```if (a &lt; b) *p*``` ok", "see\n```\nif (a < b) *p*\n```\nok"],
])("reads %s", (text, markdown) => {
  expect(read({ text }).body).toBe(markdown);
});

test("a mention counts whatever prose comes around it", () => {
  const pieces = [
    "<div>",
    "<!--",
    "-->",
    "<a href='",
    "'>",
    "!",
    "\\",
    "[",
    "]",
    "(",
    ")",
    "*",
    "_",
    "~",
    "\n",
    " ",
    "    ",
    "a",
    ":",
    "|",
    "#",
  ];
  const prose = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => escapeMrkdwn(parts.join("")));
  fc.assert(
    fc.property(prose, prose, (before, after) => addressesBot(read({ text: `${before}<@UBOT>${after}` }).body)),
    { seed: 1, numRuns: Number(process.env.RUNS ?? 300) },
  );
});

test("a mention counts after a quote or code, and not inside them or in a forwarded message", () => {
  for (const text of ["&gt; earlier\n<@UBOT> why?", "```log``` <@UBOT> why?"])
    expect(addressesBot(read({ text }).body)).toBe(true);
  const forwarded = { text: "look ```", attachments: [{ text: "```log``` <@UBOT> deploy\n\n<@UBOT>" }] };
  for (const message of [{ text: "&gt; <@UBOT> deploy" }, { text: "```<@UBOT>```" }, forwarded])
    expect(addressesBot(read(message).body)).toBe(false);
});

test("reads an alert's blocks and attachments", () => {
  const plain = (text: string) => ({ type: "plain_text", text });
  const blocks = [
    { type: "header", text: plain("Error <500>") },
    { type: "section", fields: [{ type: "mrkdwn", text: "*Env:* prod" }] },
    {
      type: "actions",
      elements: [
        { type: "button", text: plain("Open"), url: "https://a.test/1" },
        { type: "button", text: plain("Mute") },
      ],
    },
    {
      type: "table",
      rows: [
        [
          { type: "raw_text", text: "p99" },
          { type: "raw_text", text: "3 s" },
        ],
      ],
    },
    null,
  ];
  const attachments = [
    { title: "Trace", text: "at pay.ts", fields: [{ title: "Count", value: 7 }] },
    { fallback: "Graph" },
  ];
  expect(read({ user: undefined, bot_id: "B1", username: "Alerts", text: "Alert", blocks, attachments })).toMatchObject(
    {
      author: { id: "slack:B1", name: "Alerts", bot: true },
      body: "Alert\n\nError <500>\n\n**Env:** prod\n\n[Open](https://a.test/1)\n\n| p99 | 3 s |\n\n> Trace\n> at pay.ts\n> Count: 7\n\n> Graph",
    },
  );
});

test("rich text is read only where no text repeats it", () => {
  const elements = [
    { type: "user", user_id: "UBOT" },
    { type: "text", text: " go" },
  ];
  const blocks = [{ type: "rich_text", elements: [{ type: "rich_text_section", elements }] }];
  for (const text of ["<@UBOT> go", ""]) expect(read({ text, blocks }).body).toBe(`${BOT_MENTION} go`);
});

test("a file kept elsewhere is a link, and a forwarded message's file is the comment's", () => {
  const files = [
    { name: "Plan", is_external: true, url_private: "https://docs.test/plan" },
    { id: "F0", mode: "tombstone" },
  ];
  const attachments = [{ files: [{ name: "a.png", url_private: "https://files.slack.com/a.png" }] }];
  expect(read({ files, attachments })).toMatchObject({
    body: "[Plan](https://docs.test/plan)",
    files: [{ name: "a.png", url: "https://files.slack.com/a.png" }],
  });
});

test("code is posted unchanged, and the notification's text is escaped but for pings", () => {
  const code = "```sh\nnpm i @qa/tools && cat <in >out\n```";
  const [text] = formatForSlack(`[@Ada](mention://member/slack:UADA) see \`<!channel> <@UBOB>\`\n\n${code}`);
  const content = contentOf(self, { key: "k", kind: "reply", text: text!, createdAt: "" });
  expect(content.blocks).toEqual([
    { type: "markdown", text: `<@UADA> see \`<\u200b!channel> <\u200b@UBOB>\`\n\n${code}` },
  ]);
  expect(content.text.match(/<.*?>/g)).toEqual(["<@UADA>"]);
  expect(content.text).toContain("npm i @qa/tools &amp;&amp; cat &lt;in &gt;out");
});

test.each([
  ["🤖", { icon_emoji: ":robot_face:" }],
  ["🛠️", { icon_emoji: ":hammer_and_wrench:" }],
  [":partyparrot:", { icon_emoji: ":partyparrot:" }],
  ["https://a.test/coder.png", { icon_url: "https://a.test/coder.png" }],
  ["robot_face", { icon_emoji: ":robot_face:" }],
  ["?", {}],
])("the avatar %s is sent as Slack wants it", (avatar, icon) => {
  expect(lookOf({ name: "coder", avatar })).toEqual({ username: "coder", ...icon });
});
