/** A credential that can be recognised without knowing it. */
interface Shape {
  /** The literal texts that it can start with. */
  starts: string[];
  /** What follows. It holds no white space, and no `"`, so that a JSON log line stays JSON. */
  rest: RegExp;
  /** Its start is also found inside ordinary words, so it counts only at the start of one. */
  wordStart?: boolean;
}

/** Where `rest` has a group, only the group is secret. */
const SHAPES: Shape[] = [
  { starts: ["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], rest: /[A-Za-z0-9]{30}\w*/ },
  { starts: ["github_pat_"], rest: /\w{30,}/ },
  { starts: ["crewline_run_", "crewline_mcp_", "crewline_page_", "crewline_host_"], rest: /[0-9a-f]{48}/ },
  { starts: ["glpat-", "glrt-", "gldt-"], rest: /[\w-]{20,}/ },
  { starts: ["xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-"], rest: /\d[A-Za-z0-9-]{9,}/ },
  { starts: ["hooks.slack.com/services/"], rest: /(T[A-Z0-9]{1,20}\/B[A-Z0-9]{1,20}\/\w{20,})/ },
  { starts: ["discord.com/api/webhooks/"], rest: /\d{1,20}\/([\w-]{40,})/ },
  {
    starts: ["MT", "Mj", "Mz", "ND", "NT", "Nj", "Nz", "OD", "OT"],
    rest: /[\w-]{22,26}\.[\w-]{6}\.[\w-]{27,}/,
    wordStart: true,
  },
  { starts: ["lin_api_", "lin_oauth_", "lin_wh_"], rest: /\w{20,}/ },
  { starts: ["sk-"], rest: /(?=[\w-]{0,60}[A-Z\d])[\w-]{20,}/, wordStart: true },
  { starts: ["sk_live_", "rk_live_", "sk_test_", "rk_test_", "whsec_"], rest: /[A-Za-z0-9]{20,}/ },
  { starts: ["npm_", "hf_", "gsk_", "xai-", "dop_v1_"], rest: /[A-Za-z0-9]{30,}/, wordStart: true },
  { starts: ["pypi-AgE", "dckr_pat_", "GOCSPX-", "ya29."], rest: /[\w-]{20,}/ },
  { starts: ["AKIA", "ASIA"], rest: /[A-Z0-9]{16}\b/, wordStart: true },
  { starts: ["AIza"], rest: /[\w-]{35}/ },
  { starts: ["SG."], rest: /[\w-]{22}\.[\w-]{43}/, wordStart: true },
  { starts: ["AGE-SECRET-KEY-1"], rest: /[A-Z0-9]{58}/ },
  { starts: ["eyJ"], rest: /[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}/, wordStart: true },
  { starts: ["Bearer "], rest: /(?=[\w.~+/-]{0,40}\d)([\w.~+/-]{20,}=*)/, wordStart: true },
  {
    starts: ["Authorization: Basic ", "authorization: Basic ", "AUTHORIZATION: basic "],
    rest: /([A-Za-z0-9+/]{12,}=*)/,
  },
  // A password in a URL, unless it is a placeholder.
  { starts: ["://"], rest: /[^\s:/?#"]{0,256}:(?![$<{*]|pass(?:word)?@)([^\s/?#"]{1,512})@/ },
];

/** After an escaped line end, an escaped byte or a terminal colour, a word starts although a letter precedes it. */
const WORD_START = String.raw`(?:(?<![\w-])|(?<=\\[nrt]|%[0-9A-F]{2}|\[[\d;]{0,12}m))`;

/** How many characters before a match can decide whether it is one. */
export const SHAPE_CONTEXT = 16;

const KEY_START = "-----BEGIN ";
const KEY_HEADER = `${KEY_START}[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----`;
/** Short gaps allow for escaped line ends, line numbers and an encrypted key's headers. A key may be cut short. */
const PRIVATE_KEY = `${KEY_HEADER}[^"]{0,160}?[A-Za-z0-9+/]{40,}=*(?:[^"]{1,24}?[A-Za-z0-9+/]{40,}=*){0,400}(?:[^"]{0,100}?-----END [A-Z ]{0,40}-----)?`;
/** No private key needs more text than this after its header, or after its last full line, to be recognised. */
const KEY_LOOKAHEAD = 200;

const startOf = ({ wordStart }: Shape, starts: string[]): string =>
  `${wordStart ? WORD_START : ""}(?:${starts.map((start) => start.replaceAll(".", "\\.")).join("|")})`;
const beginnings = (start: string): string[] => Array.from(start, (_, index) => start.slice(0, index + 1));

const PATTERNS = [...SHAPES.map((shape) => startOf(shape, shape.starts) + shape.rest.source), PRIVATE_KEY].map(
  (source) => new RegExp(source, "gd"),
);
const ANY_START = new RegExp(SHAPES.map((shape) => startOf(shape, shape.starts)).join("|"), "g");
const PARTIAL_STARTS = SHAPES.map((shape) => startOf(shape, shape.starts.flatMap(beginnings)));
const PARTIAL_START = new RegExp(`(?:${[...PARTIAL_STARTS, ...beginnings(KEY_START)].join("|")})$`, "g");
const LONGEST_START = Math.max(...SHAPES.flatMap((shape) => shape.starts.map((start) => start.length)));

/** A secret's place in a text. `matchStart` and `matchEnd` include what it was recognised by. */
export interface Found {
  start: number;
  end: number;
  matchStart: number;
  matchEnd: number;
}

export function findShapes(text: string, from: number): Found[] {
  return PATTERNS.flatMap((pattern) =>
    matchesFrom(pattern, text, from).map((match) => {
      const matchEnd = match.index + match[0].length;
      const [start, end] = match.indices?.[1] ?? [match.index, matchEnd];
      return { start, end, matchStart: match.index, matchEnd };
    }),
  );
}

/** Where a shape begins that more text could complete or extend; else the text's length. */
export function openShapeStart(text: string, from: number, found: Found[]): number {
  let wordStart = text.length;
  while (wordStart > from && !/[\s"]/.test(text.charAt(wordStart - 1))) wordStart--;
  const begun = matchesFrom(ANY_START, text, Math.max(from, wordStart - LONGEST_START)).find(
    (match) => match.index + match[0].length >= wordStart,
  );
  const [partial] = matchesFrom(PARTIAL_START, text, Math.max(from, text.length - LONGEST_START));
  const recentHeader = text.indexOf(KEY_START, Math.max(from, text.length - KEY_LOOKAHEAD - 50));
  const recentKey = found.find(
    ({ start, end }) =>
      text.startsWith(KEY_START, start) && text.length - end < KEY_LOOKAHEAD && !text.endsWith("-----", end),
  );
  return Math.min(
    ...[begun?.index, partial?.index, recentKey?.start, recentHeader].filter(
      (at): at is number => at !== undefined && at >= 0,
    ),
    text.length,
  );
}

function matchesFrom(pattern: RegExp, text: string, from: number): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = from;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) matches.push(match);
  return matches;
}
