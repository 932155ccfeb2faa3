import { BOT_MENTION, mentionLink } from "../../core/mention-links.ts";
import type { Post } from "../connector.ts";
import type { Dialect } from "../markdown/dialect.ts";
import { formatMarkdown } from "../markdown/format.ts";
import { replaceOutsideCode } from "../markdown/inbound.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { PlatformError } from "../platform-error.ts";

const MAX_BODY_LENGTH = 65_536;
const MAX_AVATAR_LENGTH = 1000;

const DIALECT: Dialect = {
  platform: "github",
  ping: (login) => (/^[\w-]+$/.test(login) ? `@${login}` : undefined),
  tables: true,
  // The rest is for the agent's name and avatar, the marker, and the links to ten files.
  limit: 60_000,
  unit: "characters",
};

/** A login after `@`, but not an email address, a team, a scoped package, or a part of a URL or link. */
const MENTION = /(?<![\w@/\\[=])@([a-z\d][\w-]{0,63}(?:\[bot\])?)(?![\w@/-]|\.\w)/gi;

const MARKER = /(?:^|\n)<!-- crewline:([\w-]{1,64}) -->$/;

export function format(markdown: string): string[] {
  return formatMarkdown(markdown, DIALECT);
}

/** GitHub shows one account for all agents, so the comment itself says who speaks. */
export function commentBody({ agent, text, key, kind }: Post): string {
  const speaker = agent ? `${avatarOf(agent.avatar)} **${agent.name}**${kind === "status" ? " · " : "\n\n"}` : "";
  return `${speaker}${text}\n\n${markerOf(key)}`;
}

/** The description of an issue or pull request, which cannot be split. */
export function description(markdown: string, lastLine = ""): string {
  const body = `${renderMarkdown(markdown, DIALECT)}\n\n${lastLine}`.trim();
  if (body.length <= MAX_BODY_LENGTH) return body;
  throw new PlatformError("refused", `GitHub takes ${MAX_BODY_LENGTH} characters in a description. Shorten it.`);
}

/** A title is plain text, but a mention in it notifies all the same. */
export function inertTitle(title: string): string {
  return title.replace(/(?<!\w)@(?=\w)/g, "@\u200b");
}

export function markerOf(key: string): string {
  return `<!-- crewline:${key} -->`;
}

export function splitMarker(body: string): { text: string; postKey?: string } {
  const marker = MARKER.exec(body.trimEnd());
  return marker ? { text: body.slice(0, marker.index).trimEnd(), postKey: marker[1] } : { text: body };
}

/** Turns `@login` into mention links. An App answers to its name with or without `[bot]`. */
export function linkMentions(text: string, account: string): string {
  if (!text.includes("@")) return text;
  return replaceOutsideCode(text, MENTION, ([, written = ""]) => {
    const login = written.toLowerCase();
    const isOwn = login === account || `${login}[bot]` === account;
    return isOwn ? BOT_MENTION : mentionLink("member", `github:${login}`, written);
  });
}

function avatarOf(avatar: string): string {
  const shown = /^https?:\/\//.test(avatar) && URL.canParse(avatar) ? imageOf(avatar) : renderMarkdown(avatar, DIALECT);
  return shown.length <= MAX_AVATAR_LENGTH ? shown.trim() : "";
}

function imageOf(url: string): string {
  return `<img src="${new URL(url).href.replaceAll('"', "%22")}" width="20" height="20" alt="">`;
}
