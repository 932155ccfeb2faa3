import type { Nodes, Parents, Root, RootContent } from "mdast";
import { markdownToMdast } from "satteri";

/** What follows this many characters is one paragraph of plain text. */
export const MAX_MARKDOWN_LENGTH: number = 2 * 2 ** 20;

/** A quote or list marker further into its line than this is plain text, which bounds how deep blocks nest. */
const MAX_MARKER_COLUMN = 100;

/** Emphasis inside more levels of emphasis than this is dropped, and its content kept. */
const MAX_EMPHASIS_DEPTH = 16;

/** In more text than this without a blank line, only so many bare addresses and footnotes are recognised. */
const LONG_BLOCK = 2048;
const MAX_ADDRESSES_PER_BLOCK = 50;

/** The parser is quadratic in some runs of these, so past a limit it sees a noncharacter in their place. */
const HIDEABLE = ">-+*.)!\"',:;?_~]@(^";
const FIRST_STAND_IN = 0xfdd0;
const STAND_INS = /[\ufdd0-\ufde2]/g;

/** Parses GitHub Flavored Markdown. Time and depth are bounded for any input, and offsets index `text`. */
export function parseMarkdown(text: string): Root {
  // The parser would drop a byte order mark, and shift every offset.
  const head = text.slice(0, MAX_MARKDOWN_LENGTH).replace(/^\ufeff/, "\n");
  const source = hideCostlySyntax(head);
  const root = markdownToMdast(source, { features: { gfm: true, frontmatter: false } }) as Root;
  tidy(root, source !== head);
  if (text.length > head.length) {
    root.children.push({ type: "paragraph", children: [{ type: "text", value: text.slice(head.length) }] });
  }
  return root;
}

/** Where a node is in the parsed text. Unset for some bare URLs and the text around them. */
export function spanOf(node: Nodes): { start: number; end: number } | undefined {
  const start = node.position?.start.offset;
  const end = node.position?.end.offset;
  return start === undefined || end === undefined ? undefined : { start, end };
}

function hideCostlySyntax(text: string): string {
  return text
    .replace(new RegExp(`^[ \\t>*+.)\\d-]{${MAX_MARKER_COLUMN + 1},}`, "gm"), hideDeepMarker)
    .split(/(\n[ \t\r]*\n)/)
    .map((block) => (block.length > LONG_BLOCK ? hideScanStarts(block) : block))
    .join("");
}

/** From each possible bare address, footnote or unclosed link, the parser scans the rest of its paragraph. */
function hideScanStarts(block: string): string {
  const hideLast = (run: string): string => hideAt(run, run.length - 1);
  const trailing = /(?:[!"')*,.:;?_~\]]|&[a-z]{1,32};){32}/gi;
  let addresses = 0;
  return block
    .replace(/https?:|www\.|[\w.+-]@|\[\^/gi, (start) =>
      ++addresses > MAX_ADDRESSES_PER_BLOCK ? hideLast(start) : start,
    )
    .replace(/\]\((?![^()\n]*(?:\([^()\n]*\)[^()\n]*)?\))/g, hideLast)
    .replace(/(?:https?:|www\.)[^ \t\r\n]+/gi, (url) => url.replace(trailing, hideLast))
    .replace(/[\w.+-]{128}/g, (run) => run.replace(/[._]/, hideLast));
}

function hideDeepMarker(prefix: string): string {
  for (const marker of prefix.matchAll(/[ \t]*(?:>|(?:[-+*]|\d{1,9}[.)])(?![^ \t]))/gy)) {
    const last = marker.index + marker[0].length - 1;
    if (last >= MAX_MARKER_COLUMN) return hideAt(prefix, last);
  }
  return prefix;
}

function hideAt(text: string, index: number): string {
  const standIn = String.fromCharCode(FIRST_STAND_IN + HIDEABLE.indexOf(text.charAt(index)));
  return text.slice(0, index) + standIn + text.slice(index + 1);
}

function reveal(text: string): string {
  return text.replace(STAND_INS, (standIn) => HIDEABLE.charAt(standIn.charCodeAt(0) - FIRST_STAND_IN));
}

/** Uses no recursion: the tree is only shallow afterwards. */
function tidy(root: Root, hasStandIns: boolean): void {
  const pending: [Nodes, number][] = [[root, 0]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [node, depth] = next;
    if (hasStandIns && "value" in node) node.value = reveal(node.value);
    if (hasStandIns && "url" in node) node.url = reveal(node.url);
    if (!("children" in node)) continue;
    if (depth >= MAX_EMPHASIS_DEPTH) unwrapEmphasis(node);
    for (const child of node.children) pending.push([child, isEmphasis(child) ? depth + 1 : depth]);
  }
}

function unwrapEmphasis(parent: Parents): void {
  const pending: RootContent[] = parent.children.toReversed();
  const kept: RootContent[] = [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (isEmphasis(node)) for (const child of node.children.toReversed()) pending.push(child);
    else kept.push(node);
  }
  parent.children = kept;
}

function isEmphasis(node: Nodes): node is Extract<Nodes, { type: "emphasis" | "strong" | "delete" }> {
  return node.type === "emphasis" || node.type === "strong" || node.type === "delete";
}
