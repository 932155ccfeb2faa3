import type { Code, Nodes, Parents, Root, Table } from "mdast";
import { spanOf } from "../../core/markdown.ts";
import { fenceOf, linePrefixOf, sourceOf } from "./source.ts";

/** A place where one post ends and the next begins. */
export interface Cut {
  end: number;
  next: number;
  /** Added to the post that ends here: a closing fence. */
  close: string;
  /** Put before the next post: an opening fence, a table's header, or the marks of the quotes around it. */
  reopen: string;
  /** The quote marks and indentation of the block in which the next post starts. */
  prefix: string;
}

export const START: Cut = { end: 0, next: 0, close: "", reopen: "", prefix: "" };

const CONTAINERS = new Set<Nodes["type"]>(["root", "blockquote", "list", "listItem"]);
const graphemes = new Intl.Segmenter();

interface Window {
  text: string;
  start: number;
  /** The furthest that the post may reach. */
  limit: number;
}

/** The best cut within `room` characters of `start`: between blocks, else lines, else words, else characters. */
export function findCut(root: Root, text: string, start: number, room: number): Cut {
  const window = { text, start, limit: start + room };
  if (window.limit >= text.length) return { ...START, end: text.length, next: text.length };
  let node: Nodes = root;
  while (CONTAINERS.has(node.type) && "children" in node) {
    const child = firstEndingAfter(node, window.limit);
    const span = child && spanOf(child);
    if (!child || !span) break;
    const lineStart = text.lastIndexOf("\n", span.start) + 1;
    const hasBoundary = lineStart > start && lineStart <= window.limit + 1;
    // A block that must be cut anyway starts in this post, unless the post is well filled already.
    if (hasBoundary && (span.end - lineStart <= room || lineStart - start > room / 2)) {
      const previous = node.children[(node.children as Nodes[]).indexOf(child) - 1];
      const end = Math.max(start, (previous && spanOf(previous)?.end) ?? lineStart - 1);
      return { ...START, end, next: lineStart, prefix: linePrefixOf(child, text) };
    }
    if (span.start > window.limit) break;
    node = child;
  }
  if (node.type === "code") return cutCode(node, window);
  if (node.type === "table") return cutTable(node, window);
  return cutText(window, CONTAINERS.has(node.type) ? "" : linePrefixOf(node, text), node);
}

/** The Markdown of one post, able to stand alone. */
export function textBetween(text: string, from: Cut, to: Cut): string {
  return outdent(from.reopen + text.slice(from.next, to.end) + to.close, from.prefix);
}

function cutCode(code: Code, window: Window): Cut {
  const prefix = linePrefixOf(code, window.text);
  const fence = fenceOf(code, window.text);
  if (!fence) return { ...cutText(window, `${prefix}    `), prefix };
  // The next post must get some code, not only the closing fence.
  const limit = Math.max(window.start + 1, Math.min(window.limit, fence.contentEnd - 1));
  const cut = cutText({ ...window, limit }, prefix, undefined, Math.max(fence.contentStart, window.start));
  if (cut.end < fence.contentStart) return cut;
  const opening = `${prefix}${fence.marks}${/^[\w+#.-]{1,32}$/.exec(code.lang ?? "") ?? ""}\n`;
  return { ...cut, close: `\n${prefix}${fence.marks}`, reopen: opening + cut.reopen };
}

function cutTable(table: Table, window: Window): Cut {
  const prefix = linePrefixOf(table, window.text);
  const header = /^.*\n.*\n/.exec(sourceOf(table, window.text))?.[0] ?? "";
  const rowsStart = (spanOf(table)?.start ?? 0) + header.length;
  const cut = cutText(window, prefix, table, Math.max(rowsStart, window.start));
  const atRow = cut.next >= rowsStart && window.text[cut.next - 1] === "\n";
  return atRow && header.length < (window.limit - window.start) / 2 ? { ...cut, reopen: prefix + header } : cut;
}

/** Cuts at a line end after `earliest`; failing that, within a line. Only in `prose` is a space dropped. */
function cutText(window: Window, prefix: string, prose?: Nodes, earliest?: number): Cut {
  const { text, start } = window;
  const limit = prose ? outsideInline(prose, window) : window.limit;
  const reach = text.slice(start, limit + 1);
  const middle = (limit - start) / 2;
  const lineEnd = reach.lastIndexOf("\n");
  if (lineEnd > (earliest === undefined ? middle : earliest - start)) {
    return { ...START, end: start + lineEnd, next: start + lineEnd + 1, prefix };
  }
  const space = prose ? reach.lastIndexOf(" ") : -1;
  if (prose && space > middle && outsideInline(prose, { ...window, limit: start + space }) === start + space) {
    return { ...START, end: start + space, next: start + space + 1, reopen: prefix, prefix };
  }
  const end = start + wholeCharacters(text.slice(start, limit + 2), limit - start);
  return { ...START, end, next: end, reopen: text[end - 1] === "\n" ? "" : prefix, prefix };
}

/** Moves a limit back to the start of the link, code span or emphasis that it falls in, if that leaves a post. */
function outsideInline(node: Nodes, window: Window): number {
  const child = "children" in node ? firstEndingAfter(node, window.limit) : undefined;
  const span = child && spanOf(child);
  if (!child || !span || child.type === "text" || span.start >= window.limit) return window.limit;
  const isInline = child.type !== "tableRow" && child.type !== "tableCell";
  return isInline && span.start > window.start ? span.start : outsideInline(child, window);
}

/** How much of the text can be taken, up to `length`, without tearing an emoji or an accented letter. */
function wholeCharacters(text: string, length: number): number {
  const boundary = graphemes.segment(text).containing(length)?.index ?? length;
  if (boundary > 0) return boundary;
  const insidePair = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return insidePair ? length - 1 || 2 : length;
}

function firstEndingAfter(parent: Parents, offset: number): Nodes | undefined {
  let low = 0;
  let high = parent.children.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    const child = parent.children[middle];
    if (((child && spanOf(child)?.end) ?? Number.POSITIVE_INFINITY) > offset) high = middle;
    else low = middle + 1;
  }
  return parent.children[low];
}

/** Removes the indentation of list items that began in an earlier post, which would now read as code. */
function outdent(text: string, prefix: string): string {
  let shared = prefix;
  const outdentLine = (line: string): string => {
    let length = 0;
    while (length < shared.length && line[length] === shared[length]) length++;
    if (line.slice(length).trim()) shared = shared.slice(0, length);
    const quoteMarks = line.slice(0, length).trimStart().replace(/>\s+/g, "> ");
    return quoteMarks + line.slice(length);
  };
  return prefix ? text.split("\n").map(outdentLine).join("\n") : text;
}
