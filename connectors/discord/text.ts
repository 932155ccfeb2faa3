import { BOT_MENTION, mentionLink } from "../../core/mention-links.ts";
import { chatToMarkdown, quote, replaceOutsideCode } from "../markdown/inbound.ts";
import type { Link } from "./link.ts";
import type { Component, Content, Embed, Message, Server, User } from "./shapes.ts";

/** A user, role or channel; a custom emoji; a time; everyone. */
const TOKEN = /<(@!?|@&|#)(\d+)>|<a?(:\w+:)\d+>|<t:(\d{1,11})(?::\w)?>|@(everyone|here)\b/g;

interface Surroundings extends Pick<Link, "botId" | "directory"> {
  server: Server | undefined;
}

/** Embeds and forwarded messages follow the text as quotes, so that mentions in them wake nobody. */
export function toMarkdown(message: Message, surroundings: Surroundings): string {
  const forwarded = message.message_snapshots.map(({ message: copy }) =>
    quote(`Forwarded:\n\n${contentToMarkdown(copy, surroundings)}`),
  );
  return paragraphs([contentToMarkdown(message, surroundings), ...forwarded]);
}

export function nameOf(user: User): string {
  return user.global_name ?? user.username ?? user.id;
}

function contentToMarkdown(content: Content, surroundings: Surroundings): string {
  const convert = (text: string): string =>
    replaceOutsideCode(chatToMarkdown(text), TOKEN, (token) => tokenToMarkdown(token, content, surroundings));
  // Embeds of other types are previews of links that are in the text anyway.
  const embeds = content.embeds.filter(({ type }) => (type ?? "rich") === "rich").map(embedText);
  const text = paragraphs([content.content, ...content.components.flatMap(componentTexts)]);
  return paragraphs([convert(text), ...embeds.filter(Boolean).map((embed) => quote(convert(embed)))]);
}

function tokenToMarkdown(
  [whole, kind, id = "", emoji, seconds, everyone]: RegExpExecArray,
  { mentions, mention_everyone }: Content,
  { botId, directory, server }: Surroundings,
): string {
  if (emoji) return emoji;
  if (seconds) return new Date(Number(seconds) * 1000).toISOString();
  if (everyone) return mention_everyone ? mentionLink("all", "all", everyone) : whole;
  if (kind === "#") return `#${directory.channels.peek(id)?.name ?? id}`;
  if (kind === "@&") {
    const role = server?.roles.find((known) => known.id === id);
    // Discord gives a bot a role of the same name, and people often pick that one from the list.
    return role?.tags?.bot_id === botId ? BOT_MENTION : mentionLink("all", "all", role?.name ?? id);
  }
  if (id === botId) return BOT_MENTION;
  return mentionLink("member", `discord:${id}`, nameOf(mentions.find((user) => user.id === id) ?? { id }));
}

function embedText({ author, title, url, description, fields, footer }: Embed): string {
  const named = fields.map(({ name, value }) => `${name}: ${value}`);
  return paragraphs([author?.name, title, url, description, ...named, footer?.text]);
}

function componentTexts({ content, components = [] }: Component): string[] {
  return [content ?? "", ...components.flatMap(componentTexts)];
}

function paragraphs(texts: (string | null | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
