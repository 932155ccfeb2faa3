import { BOT_MENTION, mentionLink } from "../../core/mention-links.ts";
import { mentionedInProse } from "../../core/prose-mentions.ts";
import type { Person } from "../events.ts";
import type { Dialect } from "../markdown/dialect.ts";
import { replaceOutsideCode } from "../markdown/inbound.ts";
import type { People } from "./people.ts";

const PROFILE = String.raw`https://linear\.app/[\w-]+/profiles/`;
const USERNAME = String.raw`[\p{L}\p{N}_](?:(?:[\p{L}\p{N}.%-]|\\?_){0,80}[\p{L}\p{N}])?`;

/** The ways in which Linear's Markdown spells a mention. Each captures an id or a username. */
const MENTION = new RegExp(
  [
    String.raw`<user id="([\w-]+)"[^<>]{0,200}>[^<]{0,200}</user>`,
    String.raw`@\[[^\][]{0,200}\]\(([0-9a-f-]{36})\)`,
    String.raw`\[[^\][]{0,200}\]\(<?${PROFILE}([^\s<>()]{1,200})>?\)`,
    `<?${PROFILE}(${USERNAME})>?`,
    String.raw`(?<![\p{L}\p{N}_@/.[])@(${USERNAME})(?![\p{L}\p{N}_/@-])`,
  ].join("|"),
  "giu",
);

export function toMarkdown(text: string, people: People): string {
  return replaceOutsideCode(text, MENTION, ([whole, ...captures]) => {
    const person = mentioned(captures, people);
    if (!person) return whole;
    return person.own ? BOT_MENTION : mentionLink("member", person.id, person.name);
  });
}

/** Whether Linear's text has a mention of the bot anywhere, even in a quote or in code. */
export function namesBot(text: string, people: People): boolean {
  return [...text.matchAll(MENTION)].some(([, ...captures]) => mentioned(captures, people)?.own);
}

/** Whether converted text has one outside quotes and code. */
export function addressesBot(markdown: string): boolean {
  return mentionedInProse(markdown, "bot").length > 0;
}

function mentioned(captures: (string | undefined)[], people: People): Person | undefined {
  const user = people.find(captures.find(Boolean)?.replaceAll("\\", "") ?? "");
  return user && people.person(user);
}

export function createDialect(people: People): Dialect {
  return {
    platform: "linear",
    // Linear turns a profile's address into a mention. The spaces keep neighbouring text out of it.
    ping: (id) => people.find(id)?.url.replace(/.+/, " $& "),
    inert: (text) => text.replace(/(linear\.app\/[\w-]+\/)(?=profiles\/)/gi, "$1\u200b"),
    tables: true,
    // Linear states no limit; this is a size that its editor still shows well.
    limit: 50_000,
    unit: "characters",
  };
}
