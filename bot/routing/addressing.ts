import type { Nodes } from "mdast";
import { toString as textOf } from "mdast-util-to-string";
import { type Config, findKey } from "../../core/config/schema.ts";
import { parseMarkdown } from "../../core/markdown.ts";
import { parseMentionUrl } from "../../core/mention-links.ts";
import { suggest } from "../../core/suggest.ts";
import { THREAD_COMMANDS } from "../../core/thread-commands.ts";
import { allNames, resolveName } from "../names.ts";

export interface Command {
  verb: (typeof THREAD_COMMANDS)[number];
  /** As the configuration spells it, or else a near miss as it was typed. */
  name?: string;
}

/** Whom a comment is for. */
export interface Addressing {
  note: boolean;
  command?: Command;
  /** Agents and squads, as the configuration spells them, in the order named. */
  names: string[];
  /** What was meant as a name but is none. */
  unknown: string[];
  bot: boolean;
  /** Whether it mentions a person, or everyone. */
  people: boolean;
}

export type Reading =
  /** `bareNames`: `@name` can mean an agent on this platform. */
  | { by: "person"; direct: boolean; bareNames: boolean }
  /** From an agent only links count, and in a leader's run `@name` of a member. */
  | { by: "agent"; roster: string[] };

// Stand-ins in the flattened text, from the private-use range.
const BOT = "\uE000";
const LINK = "\uE001";
const OPAQUE = "\uE002";

const WORD = String.raw`[A-Za-z][\w-]*`;
/** Not in an email address, a scoped package or a path. */
const AT_NAME = new RegExp(String.raw`(?<![\p{L}\p{N}_@./\\-])@(${WORD})(?![\p{L}\p{N}_/@-]|\.\w)`, "gu");
const LISTED_NAME = new RegExp(
  String.raw`(@?)(${WORD})(?=$|[\s,:;!?–—…]|\.+(?:\s|$))(\s*:|\s*,\s*(?:and\s+)?|\s+(?:and|&)\s+|\s+(?=@))?`,
  "iy",
);
const EVERYONE = ["all", "here", "channel", "everyone"];

/** Without an `@` or a link, only a comment's start can address anyone. */
const OPENING_LENGTH = 2048;

export function readAddressing(body: string, config: Config, reading: Reading): Addressing {
  const result: Addressing = { note: false, names: [], unknown: [], bot: false, people: false };
  const named: { at: number; typed: string }[] = [];
  const source = /@|mention:/i.test(body) ? body : body.slice(0, OPENING_LENGTH);
  const direct = reading.by === "person" && reading.direct;
  // Spaces before a lone line of plain words are stray ones, not the start of a code block.
  const stray = direct && !/[\n@]/.test(source.trim());
  let text = flatten(stray ? source.trim() : source, reading, result, named);
  if (direct && !resolveName(config, "crewline")) text = text.replace(/(?<!\S)@crewline(?![\w/@-])/gi, BOT.padEnd(9));

  const opening = text.replace(/^[\s\uE000,:]*/, "");
  result.note = /^(\/note\b|note\s*:)/i.test(opening);
  if (reading.by === "person") {
    result.bot = text.includes(BOT);
    if (direct || text.trimStart().startsWith(BOT)) result.command = readCommand(opening, config);
    const starts = [...text.matchAll(/\uE000[\s,:]*/g)].map((match) => match.index + match[0].length);
    for (const start of new Set(direct ? [text.length - opening.length, ...starts] : starts)) {
      named.push(...readNameList(text, start, config));
    }
  }

  for (const { 1: typed = "", index } of text.matchAll(AT_NAME)) {
    const name = resolveName(config, typed);
    if (reading.by === "agent") {
      if (name && reading.roster.includes(name)) named.push({ at: index, typed });
    } else if (name && reading.bareNames) named.push({ at: index, typed });
    else if (!reading.bareNames || EVERYONE.includes(typed.toLowerCase()) || findKey(config.people, typed))
      result.people = true;
  }

  const typedNames = named.sort((one, other) => one.at - other.at).map(({ typed }) => typed);
  result.names = [...new Set(typedNames.flatMap((typed) => resolveName(config, typed) ?? []))];
  result.unknown = [...new Set(typedNames.filter((typed) => !resolveName(config, typed)))];
  return result;
}

/** The comment's prose as one string. Code, quotes and HTML address nobody. */
function flatten(body: string, reading: Reading, result: Addressing, named: { at: number; typed: string }[]): string {
  let text = "";
  const walk = (node: Nodes): void => {
    if (node.type === "text") text += plain(node.value);
    else if (node.type === "link") text += link(node.url, textOf(node));
    else if (node.type === "break") text += "\n";
    else if (node.type === "blockquote" || !("children" in node)) text += OPAQUE;
    else {
      for (const child of node.children) walk(child);
      if (node.type === "paragraph" || node.type === "heading" || node.type === "tableCell") text += "\n";
    }
  };
  const link = (url: string, label: string): string => {
    const mention = parseMentionUrl(url);
    if (mention?.type === "bot") return BOT;
    if (mention?.type === "agent" || mention?.type === "squad") named.push({ at: text.length, typed: mention.name });
    if (mention?.type !== "member" && mention?.type !== "all") return LINK;
    result.people = true;
    // GitHub takes `@coder` for an account even straight after the bot's mention, where it can only be a name.
    return reading.by === "person" && !reading.bareNames && /^@[\w-]+$/.test(label) ? label : LINK;
  };
  walk(parseMarkdown(body));
  return text;
}

/** Without invisible characters or stand-ins, and with the full-width colon and comma of East Asian keyboards as ASCII. */
function plain(text: string): string {
  return text
    .replace(/[\uE000-\uE002]/g, OPAQUE)
    .replace(/[\u200B\uFEFF]/g, "")
    .replace(/[：，]/g, (mark) => mark.normalize("NFKC"));
}

/** The names that follow the bot's mention, with the near misses among them. */
function readNameList(text: string, start: number, config: Config): { at: number; typed: string }[] {
  const listed: { at: number; typed: string; sure: boolean }[] = [];
  let endsInColon = false;
  LISTED_NAME.lastIndex = start;
  for (let match = LISTED_NAME.exec(text); match; match = LISTED_NAME.exec(text)) {
    const [, at, typed = "", separator] = match;
    const real = resolveName(config, typed) !== undefined;
    if (!real && !suggest(typed, allNames(config))) break;
    listed.push({ at: match.index, typed, sure: real || at === "@" });
    endsInColon = separator?.endsWith(":") ?? false;
    if (!separator || endsInColon) break;
  }
  // Without an `@` or a colon, a word that only resembles a name is an ordinary word.
  const ordinary = endsInColon ? -1 : listed.findIndex(({ sure }) => !sure);
  return ordinary < 0 ? listed : listed.slice(0, ordinary);
}

function readCommand(opening: string, config: Config): Command | undefined {
  const words = opening.split(/[\s:,]+/, 4).filter(Boolean);
  if (words.length > 2) return undefined;
  const bare = words.map((word) => word.replace(/^[/@]|[.!?…]{1,20}$/g, "")).filter(Boolean);
  const verb = THREAD_COMMANDS.find((known) => bare.some((word) => word.toLowerCase() === known));
  const other = bare.find((word) => word.toLowerCase() !== verb);
  if (!verb || other === undefined) return verb && { verb };
  // Taken for a request, `stop codr` would start a run instead of ending one.
  const nearMiss = verb === "stop" && suggest(other, allNames(config)) ? other : undefined;
  const name = resolveName(config, other) ?? nearMiss;
  return name ? { verb, name } : undefined;
}
