import { unescape as unescapeName } from "node:querystring";

export const MENTION_TYPES = ["agent", "squad", "member", "issue", "all", "bot"] as const;
export type MentionType = (typeof MENTION_TYPES)[number];

/** A `member` is named by a person's id (`slack:U123`) or by a key under `people`; an `issue`, by its ref. */
export interface Mention {
  type: MentionType;
  name: string;
}

export function mentionLink(type: MentionType, name: string, label: string = name): string {
  return `[@${label.replace(/[\\[\]`<>*&]/g, "\\$&").replace(/\s+/g, " ")}](${mentionUrl(type, name)})`;
}

export function mentionUrl(type: MentionType, name: string): string {
  return `mention://${type}/${encodeURI(name).replace(/\(/g, "%28").replace(/\)/g, "%29").replace(/&/g, "%26")}`;
}

/** What connectors put in place of a mention of the bot's own account. */
export const BOT_MENTION: string = mentionLink("bot", "crewline", "Crewline");

export function parseMentionUrl(url: string): Mention | undefined {
  const [, typeText, name = ""] = /^mention:\/\/(\w+)(?:\/(.*))?$/i.exec(url) ?? [];
  const type = MENTION_TYPES.find((known) => known === typeText?.toLowerCase());
  return type && { type, name: unescapeName(name) };
}

/** For people to read: each mention link gives way to its label. */
export function withMentionLabels(text: string, style: (label: string) => string = String): string {
  return text.replace(/\[(@[^[\]\n]{1,200})\]\(mention:\/\/[^()\s]{1,300}\)/g, (_link, label: string) => style(label));
}
