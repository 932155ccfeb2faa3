import {
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from "yaml";
import { UserError } from "../errors.ts";
import type { KeyPath } from "./problem.ts";

/** A YAML file's data, and where each part of it was written. */
export interface YamlSource {
  data: unknown;
  /** The line of the key at `path`, or of the nearest one above it. */
  lineOf(path: KeyPath): number;
  /** A scalar as it was typed: `1.10` where the data has 1.1. */
  textOf(path: KeyPath): string | undefined;
}

const MAX_ALIASES = 1000;
/** A plain `key: value` line is eight tokens. The parser takes up to a kilobyte for each. */
const MAX_TOKENS = 100_000;
const MAX_VALUES = 100_000;
const MAX_CHARACTERS = 16 * 2 ** 20;
const NO_BREAK_SPACE = "This line has a no-break space, as copied text often does. Type a plain space in its place.";
const QUOTE_IT = 'Check the indentation, and put quotes around a value that holds ": " or starts with a symbol.';

/** The parser's own messages can quote the file, and so a secret. */
const SYNTAX_ADVICE: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: "A tab is used for indentation. Use spaces.",
  BAD_INDENT: "The indentation is wrong, or a bracket is not closed.",
  BAD_DQ_ESCAPE: "A backslash in double quotes starts an escape. Use single quotes.",
  MISSING_CHAR: "A colon, comma, closing quote or closing bracket is missing.",
  MULTIPLE_DOCS: "A second YAML document starts here. Remove the --- line.",
  RESOURCE_EXHAUSTION: "This is nested too deeply.",
};

export function parseYaml(text: string, file: string): YamlSource {
  refuseTooManyTokens(text, file);
  const lineCounter = new LineCounter();
  // The parser's check for repeated keys takes quadratic time and does not name the key.
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;

  // What follows a syntax error is mostly its echo.
  const syntax = [...document.errors, ...document.warnings].slice(0, 1).map(({ code, pos }) => ({
    offset: pos[0],
    message: pastingAdvice(text, pos[0]) ?? SYNTAX_ADVICE[code] ?? `This is not valid YAML. ${QUOTE_IT}`,
  }));
  const faults = syntax.length > 0 ? syntax : findAmbiguities(document);
  if (faults.length > 0)
    throw new UserError(faults.map(({ offset, message }) => `${file}:${lineAt(offset)}: ${message}`).join("\n"));

  const data = toData(document, file) ?? {};
  refuseTooMuchData(data, file);
  return {
    data,
    lineOf: (path) => lineAt(locate(document, path).offset),
    textOf(path) {
      const { node } = locate(document, path);
      return isScalar(node) ? node.source : undefined;
    },
  };
}

function refuseTooManyTokens(text: string, file: string): void {
  let tokens = 0;
  for (const _token of new Lexer().lex(text)) {
    if (++tokens > MAX_TOKENS)
      throw new UserError(`${file} has over ${MAX_TOKENS} YAML tokens, about 12,000 lines of settings. Shorten it.`);
  }
}

/** Aliases share what they name, but checking the data copies it for each. */
function refuseTooMuchData(data: unknown, file: string): void {
  const values = [data];
  let characters = 0;
  for (const value of values) {
    if (typeof value === "string") characters += value.length;
    else if (typeof value === "object" && value) for (const inner of Object.values(value)) values.push(inner);
    if (values.length > MAX_VALUES || characters > MAX_CHARACTERS)
      throw new UserError(
        `${file}: Aliases must expand to at most ${MAX_VALUES} values and 16 MiB, and not in a circle.`,
      );
  }
}

/** What copying from a web page or a chat leaves on the line at `offset`. */
function pastingAdvice(text: string, offset: number): string | undefined {
  const [line = ""] = text.slice(text.lastIndexOf("\n", offset) + 1).split("\n", 1);
  if (line.startsWith("```")) return "Remove the ``` lines, which belong to Markdown.";
  return line.includes("\u00A0") ? NO_BREAK_SPACE : undefined;
}

function findAmbiguities(document: Document): { offset?: number; message: string }[] {
  const faults: { offset?: number; message: string }[] = [];
  const anchors = new Set<string | undefined>();
  let aliases = 0;
  visit(document, (_key, node) => {
    if (isAlias(node)) {
      const offset = node.range?.[0];
      if (++aliases === MAX_ALIASES + 1) faults.push({ offset, message: `Use at most ${MAX_ALIASES} aliases.` });
      if (!anchors.has(node.source)) faults.push({ offset, message: "A value that starts with * needs quotes." });
    } else if (isNode(node)) anchors.add(node.anchor);
    if (!isMap(node)) return;
    const seen = new Set<unknown>();
    for (const { key } of node.items) {
      const offset = (key as Node | null)?.range?.[0];
      if (!isScalar(key)) faults.push({ offset, message: `A key must be plain text. ${QUOTE_IT}` });
      else if (key.source?.includes("\u00A0")) faults.push({ offset, message: NO_BREAK_SPACE });
      else if (seen.has(key.value)) faults.push({ offset, message: `"${key.source}" is set twice. Keep one.` });
      else seen.add(key.value);
    }
  });
  return faults.slice(0, 20);
}

function toData(document: Document, file: string): unknown {
  try {
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (cause) {
    const message = `${file}: Aliases must expand at most ${MAX_ALIASES} times, and << must name a map.`;
    throw new UserError(message, { cause });
  }
}

function locate(document: Document, path: KeyPath): { node: unknown; offset?: number } {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0];
  for (const step of path) {
    const entry = entryOf(document, node, step);
    if (!entry) return { node: undefined, offset };
    offset = (entry.key as Node | null)?.range?.[0] ?? offset;
    node = entry.value;
  }
  return { node: isAlias(node) ? node.resolve(document) : node, offset };
}

/** Looks through aliases and `<<` merges, as the data does. */
function entryOf(document: Document, parent: unknown, step: PropertyKey): { key: unknown; value: unknown } | undefined {
  const node = isAlias(parent) ? parent.resolve(document) : parent;
  if (isSeq(node)) return { key: node.items[Number(step)], value: node.items[Number(step)] };
  if (!isMap(node)) return undefined;
  const own = node.items.find(({ key }) => isScalar(key) && String(key.value) === step);
  if (own) return own;
  const merged = node.items.filter(({ key }) => isScalar(key) && key.source === "<<");
  return merged
    .flatMap(({ value }) => (isSeq(value) ? value.items : [value]))
    .map((base) => entryOf(document, base, step))
    .find(Boolean);
}
