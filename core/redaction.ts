import { escape as escapeUrl } from "node:querystring";
import { type Found, findShapes, openShapeStart, SHAPE_CONTEXT } from "./secret-shapes.ts";

const MASK = "[redacted]";

/** Shorter values turn up inside ordinary text, so they are masked only as whole words. */
const MIN_SECRET_LENGTH = 8;
const MIN_WORD_LENGTH = 4;

const SECRET_NAME = /TOKEN|KEY|SECRET|PASS(?!THROUGH)|CREDENTIAL|AUTH(?!OR(?!IZ))/i;
/** Unlike `MAX_TOKENS` or `KEY_FORMAT`, such a variable holds the secret itself. */
const SURELY_SECRET_NAME = /(?:TOKEN|KEY|SECRET|PASS(?:WORD|WD|PHRASE)?|CREDENTIALS?)$/i;
const SWITCH = /^(?:true|false|none|null)$/i;
const WORD_BEFORE = /(?<!\\(?=[nrt])|%[0-9A-F]|\[[\d;]{0,12}(?=m))[A-Za-z0-9]$/;

export interface Redactor {
  /** Masks every known secret and well-known token shape. */
  redact(text: string): string;
  /** Masks every string inside a JSON value, keys included. */
  redactJson<Value>(value: Value): Value;
  /** For text that arrives in chunks. Joined, its output is `redact` of the whole. */
  stream(): RedactionStream;
  /** A short value counts only if it cannot be an ordinary word or number. */
  add(secrets: Iterable<string | undefined>): void;
  /** Adds the values that their names, or their place in a URL, show to be secrets. */
  addVariables(variables: Iterable<[name: string, value: string | undefined]>): void;
}

export interface RedactionStream {
  /** Gives what is safe to pass on, and holds back a tail that may be the start of a secret. */
  write(chunk: string): string;
  /** Gives what was held back. The stream can then be used again. */
  end(): string;
}

/** The secrets from an offset on, ordered by where their matches start. */
type Find = (text: string, from: number) => Found[];

/** With `shapes: false`, only the secrets given are masked. */
export function createRedactor(initial: Iterable<string | undefined> = [], { shapes = true } = {}): Redactor {
  const spellings = new Set<string>();
  const words = new Set<string>();
  const find: Find = (text, from) =>
    [
      ...(shapes ? findShapes(text, from) : []),
      ...findSpellings(text, from, spellings),
      ...findWords(text, from, words),
    ].sort((a, b) => a.matchStart - b.matchStart);
  const redact = (text: string): string => mask(text, find(text, 0), 0, text.length);
  const redactItem = (_key: string, item: unknown): unknown => {
    if (typeof item === "string") return redact(item);
    if (typeof item !== "object" || item === null || Array.isArray(item)) return item;
    return Object.fromEntries(Object.entries(item).map(([key, value]) => [redact(key), value]));
  };
  const addSecret = (given: string | undefined, evenIfOrdinary: boolean): void => {
    const secret = given?.trim() ?? "";
    if (secret.length >= MIN_SECRET_LENGTH) for (const spelling of spellingsOf(secret)) spellings.add(spelling);
    else if (
      secret.length >= MIN_WORD_LENGTH &&
      (evenIfOrdinary ? !SWITCH.test(secret) : !/^(?:[a-z]+|[^a-z]+)$/i.test(secret))
    )
      words.add(secret).add(escapeJson(secret)).add(escapeUrl(secret.toWellFormed()));
  };
  const redactor: Redactor = {
    redact,
    redactJson: (value) => (value === undefined ? value : JSON.parse(JSON.stringify(value), redactItem)),
    stream: () => createStream(find, spellings, words),
    add(secrets) {
      for (const secret of secrets) addSecret(secret, false);
    },
    addVariables(variables) {
      for (const [name, value = ""] of variables) {
        if (SECRET_NAME.test(name)) addSecret(value, SURELY_SECRET_NAME.test(name));
        addSecret(/^\w+:\/\/[^/:@]*:([^/@]+)@/.exec(value)?.[1], false);
      }
    },
  };
  redactor.add(initial);
  return redactor;
}

/** The forms in which programs commonly print a secret. */
function spellingsOf(secret: string): string[] {
  const lines = secret.split(/\r?\n|\\n/);
  return [
    secret,
    escapeJson(secret),
    escapeJson(escapeJson(secret)),
    escapeUrl(Buffer.from(secret).toString()),
    new URLSearchParams([["", secret]]).toString().slice(1),
    ...base64Spellings(Buffer.from(secret)),
    // A tool may number or indent the lines of a key. Lines with spaces are likely to be ordinary text.
    ...lines.map((line) => line.trim()).filter((line) => /^\S{16,}$/.test(line)),
    ...(secret.includes("\n") ? [lines.join("\n"), lines.join("\r\n")] : []),
  ];
}

function escapeJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** Inside longer data, such as `user:token`, a secret has one of three encodings, by its offset. */
function base64Spellings(secret: Buffer): string[] {
  const inside = [0, 1, 2].flatMap((offset) => {
    const shifted = Buffer.concat([Buffer.alloc(offset), secret]);
    const own = [Math.ceil((offset * 4) / 3), Math.floor((shifted.length * 4) / 3)];
    return [shifted.toString("base64").slice(...own), shifted.toString("base64url").slice(...own)];
  });
  const wrapped = inside[0]?.replace(/.{76}(?=.)/g, "$&\n") ?? "";
  return [secret.toString("base64"), wrapped, ...inside];
}

/** Every occurrence, overlapping ones too. */
function findSpellings(text: string, from: number, spellings: Set<string>): Found[] {
  const found: Found[] = [];
  for (const spelling of spellings) {
    for (let start = text.indexOf(spelling, from); start >= 0; start = text.indexOf(spelling, start + 1)) {
      const end = start + spelling.length;
      found.push({ start, end, matchStart: start, matchEnd: end });
    }
  }
  return found;
}

/** Where no letter or digit touches them, other than the last of an escape such as `\n`. */
function findWords(text: string, from: number, words: Set<string>): Found[] {
  return findSpellings(text, from, words).filter(
    ({ start, end }) =>
      !/[A-Za-z0-9]/.test(text.charAt(end)) && !WORD_BEFORE.test(text.slice(Math.max(0, start - SHAPE_CONTEXT), start)),
  );
}

/** Gives `text` from `from` to `to`, with one mask for each run of overlapping secrets. */
function mask(text: string, found: Found[], from: number, to: number): string {
  let result = "";
  let offset = from;
  for (const { start, end } of found.toSorted((a, b) => a.start - b.start)) {
    if (start >= to) break;
    if (start >= offset) result += text.slice(offset, start) + MASK;
    offset = Math.max(offset, end);
  }
  return result + text.slice(offset, to);
}

function createStream(find: Find, spellings: Set<string>, words: Set<string>): RedactionStream {
  // The buffer starts with `sent` characters that were passed on already, and that shapes may look back at.
  let buffer = "";
  let sent = 0;
  let nextScan = 0;
  return {
    write(chunk) {
      buffer += chunk;
      if (buffer.length < nextScan) return "";
      const found = find(buffer, sent);
      // A word is settled only by the character after it.
      const open = [...spellings, ...[...words].map((word) => `${word} `)];
      let safe = Math.min(openShapeStart(buffer, sent, found), openSpellingStart(buffer, sent, open));
      for (const { matchStart, matchEnd } of found.toReversed()) {
        if (matchStart < safe && matchEnd > safe) safe = matchStart;
      }
      const output = mask(buffer, found, sent, safe);
      sent = Math.min(safe, SHAPE_CONTEXT);
      buffer = buffer.slice(safe - sent);
      // Scanning a long tail again for every small chunk would take quadratic time.
      nextScan = buffer.length > 4096 ? buffer.length * 1.25 : 0;
      return output;
    },
    end() {
      const output = mask(buffer, find(buffer, sent), sent, buffer.length);
      [buffer, sent, nextScan] = ["", 0, 0];
      return output;
    },
  };
}

/** Where the longest tail starts that more text could make a known secret; else the text's length. */
function openSpellingStart(text: string, from: number, spellings: string[]): number {
  let open = text.length;
  for (const spelling of spellings) {
    const first = spelling.charAt(0);
    let start = text.indexOf(first, Math.max(from, text.length - spelling.length + 1));
    while (start >= 0 && !spelling.startsWith(text.slice(start))) start = text.indexOf(first, start + 1);
    if (start >= 0) open = Math.min(open, start);
  }
  return open;
}
