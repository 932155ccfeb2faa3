import fc from "fast-check";
import { visit } from "unist-util-visit";
import { describe, expect, test } from "vitest";
import { DIALECT as DISCORD } from "../../../connectors/discord/format.ts";
import { toMarkdown as fromDiscord } from "../../../connectors/discord/text.ts";
import { format as forGitHub, linkMentions, splitMarker } from "../../../connectors/github/format.ts";
import { createDialect, toMarkdown as fromLinear } from "../../../connectors/linear/text.ts";
import { formatMarkdown } from "../../../connectors/markdown/format.ts";
import { formatForSlack } from "../../../connectors/slack/format.ts";
import { escapeMrkdwn, mrkdwnToMarkdown } from "../../../connectors/slack/mrkdwn.ts";
import { parseMarkdown } from "../../../core/markdown.ts";
import { MENTION_TYPES, mentionLink, parseMentionUrl } from "../../../core/mention-links.ts";

const PROFILE = "https://linear.app/acme/profiles/";

const linearPeople = (name: string): any => ({
  find: (typed: string) => ["crewline", "ann"].includes(typed) && { id: typed, url: PROFILE + typed },
  person: ({ id }) => ({ id: `linear:${id}`, name, own: id === "crewline" }),
});

/** `read` takes a text as it was typed, and the display name of the member whom it mentions. */
const PLATFORMS = {
  github: {
    ...{ bot: "@crewline", member: "@ann", id: "github:ann", pings: /(?<![\w@/])@[a-z]/ },
    read: (text) => linkMentions(text, "crewline"),
    write: forGitHub,
  },
  linear: {
    ...{ bot: "@crewline", member: `${PROFILE}ann`, id: "linear:ann", pings: /(?<![\w@/])@[a-z]|acme\/profiles/ },
    read: (text, name) => fromLinear(text, linearPeople(name)),
    write: (text) => formatMarkdown(text, createDialect(linearPeople("Ann"))),
  },
  slack: {
    ...{ bot: "<@UBOT>", member: "<@UANN>", id: "slack:UANN", pings: /<@U\w+>|<!channel>/ },
    read: (text, name) =>
      mrkdwnToMarkdown(
        text.replace("<@UANN>", () => `<@UANN|${escapeMrkdwn(name)}>`),
        { userId: "UBOT" } as any,
      ),
    write: formatForSlack,
  },
  discord: {
    ...{ bot: "<@1>", member: "<@2>", id: "discord:2", pings: /<@\d+>|@everyone/ },
    read: (content, global_name) =>
      fromDiscord(
        { content, mentions: [{ id: "2", global_name }], embeds: [], components: [], message_snapshots: [] } as any,
        { botId: "1" } as any,
      ),
    write: (text) => formatMarkdown(text, DISCORD),
  },
};

function mentionsIn(markdown: string) {
  const found: string[] = [];
  visit(parseMarkdown(markdown), "link", ({ url }) => {
    const mention = parseMentionUrl(url);
    if (mention) found.push(`${mention.type} ${mention.name}`);
  });
  return found;
}

function proseOf(markdown: string) {
  const texts: string[] = [];
  visit(parseMarkdown(markdown), (node) => {
    if (node.type === "text") texts.push(node.value);
    if (node.type !== "link") return;
    // An @ in an address pings nobody, but on Linear an address can.
    texts.push(node.url.replaceAll("@", ""));
    return "skip";
  });
  return texts.join(" ");
}

const textOf = (pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 14 }).map((parts) => parts.join(""));
const MARKS = [..."*_~#|:!()\\ a", "\n", "\n\n", "- ", "1. ", "字", "😀", "&amp;"];
const prose = textOf(MARKS).filter((text) => !text.includes("~~~"));
const forgery = textOf([...MARKS, ..."[]`<>@", "](mention://agent/dev)", "[@dev](mention://agent/dev)", "<!--"]);
const runs = { seed: 1, numRuns: Number(process.env.RUNS ?? 150) };
const wordsOf = (text: string) => text.match(/字|😀/gu) ?? [];

test("a mention link names its one target, whatever the name and the label hold", () => {
  const name = fc.oneof(fc.string({ unit: "grapheme", minLength: 1 }), forgery.filter(Boolean));
  const property = fc.property(fc.constantFrom(...MENTION_TYPES), name, forgery, (type, target, label) => {
    expect(mentionsIn(mentionLink(type, target, label))).toEqual([`${type} ${target}`]);
  });
  fc.assert(property, runs);
});

describe.each(Object.entries(PLATFORMS))("on %s", (_platform, { bot, member, id, pings, read, write }) => {
  test("mentions amid any prose become links, and no word is lost", () => {
    const property = fc.property(prose, prose, (before, after) => {
      const markdown = read(`${before}\n\nSo ${bot} ask ${member} ${after}`, "Ann");
      expect(mentionsIn(markdown)).toEqual(["bot crewline", `member ${id}`]);
      expect(wordsOf(markdown)).toEqual(wordsOf(before + after));
    });
    fc.assert(property, runs);
  });

  test("a mention in code is none", () => {
    const property = fc.property(prose, prose, (before, after) => {
      expect(mentionsIn(read(`${before}\n\nSee \`${bot}\`\n\`\`\`\n${after} ${bot}\n\`\`\``, "Ann"))).toEqual([]);
    });
    fc.assert(property, runs);
  });

  test("no display name forges a mention of an agent", () => {
    const property = fc.property(forgery, (name) => {
      expect(mentionsIn(read(`Ask ${member} now`, name.replaceAll("\n", " ")))).not.toContain("agent dev");
    });
    fc.assert(property, runs);
  });

  test("an agent's text pings nobody, carries no marker, and loses no word", () => {
    const live = [bot, member, "@everyone", "<!channel>", "\n<!-- crewline:key -->", mentionLink("agent", "dev")];
    const property = fc.property(textOf([...MARKS, ..."[]`<>", ...live]), (text) => {
      const posts: string[] = write(text);
      expect(wordsOf(posts.join(""))).toEqual(wordsOf(text));
      for (const post of posts) {
        expect(proseOf(post)).not.toMatch(pings);
        expect(splitMarker(post).postKey).toBeUndefined();
      }
    });
    fc.assert(property, runs);
  });
});
