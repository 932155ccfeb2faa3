import { BOT_MENTION, mentionLink } from "../../core/mention-links.ts";
import { chatToMarkdown, replaceOutsideCode } from "../markdown/inbound.ts";
import type { Self } from "./login.ts";

/** A mention, channel or link. Slack has escaped every other angle bracket. */
const TOKEN = /<([^<>|\n]+)(?:\|([^<>]*))?>/g;
const EMPHASIS = /(?<![\p{L}\p{N}*~\\/])([*~])(?![\s*~])([^*~\n]+)(?<!\s)\1(?![\p{L}\p{N}*~])/gu;
/** In Slack a backslash escapes nothing. */
const BACKSLASHES = /(?<!\\)\\+!?(?=<|&lt;)/g;
/** Where Markdown would see an HTML block, comment or attribute, and hide the mentions in it. `Vec<T>` stays. */
const HTML_START = /&lt;(?:(?<=^[\s>*+\d.)-]*&lt;)|(?=[!?]|[\w-]+\s))/gm;
/** `[urgent]: @Crewline` would be a link's definition, and `[1](@Crewline)` a link. */
const LINK_TARGET = /\](?=[:(]\s*[^\s<]{0,200}<)/g;
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

/** Turns Slack's text into Markdown with mention links. */
export function mrkdwnToMarkdown(mrkdwn: string, self: Self): string {
  let text = chatToMarkdown(mrkdwn.replace(/^&gt;/gm, ">"));
  text = replaceOutsideCode(text, EMPHASIS, ([, mark = "", words]) => `${mark}${mark}${words}${mark}${mark}`);
  text = replaceOutsideCode(text, BACKSLASHES, ([run]) => run.replace(/./g, "\\$&"));
  text = replaceOutsideCode(text, HTML_START, () => "\\&lt;");
  text = replaceOutsideCode(text, LINK_TARGET, () => "]\\");
  text = replaceOutsideCode(text, TOKEN, ([, target = "", label]) => tokenToMarkdown(target, label, self));
  return text
    .replace(TOKEN, (_token, target: string, label?: string) => label || target)
    .replace(/&(?:amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
}

export function escapeMrkdwn(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function tokenToMarkdown(target: string, label: string | undefined, self: Self): string {
  const id = target.slice(1);
  if (target.startsWith("@"))
    return id === self.userId || id === self.botId ? BOT_MENTION : mentionLink("member", `slack:${id}`, label || id);
  if (target.startsWith("#")) return `#${label || id}`;
  if (/^!(here|channel|everyone)$/.test(target)) return mentionLink("all", "all", id);
  const [, group] = /^!subteam\^(\w+)$/.exec(target) ?? [];
  // As a link, a group called @qa is not taken for an agent of that name.
  if (group) return mentionLink("member", `slack:${group}`, label?.replace(/^@/, "") || group);
  if (target.startsWith("!")) return label || id;
  // Slack turns what looks like an address into a link: `main.py` becomes `<http://main.py|main.py>`.
  if (!label || target.replace(/^(https?:\/\/|mailto:|tel:)/, "") === label || target === label) return label || target;
  return `[${label.replace(/[\\[\]]/g, "\\$&")}](${target.replace(/[() ]/g, escape)})`;
}
