import type { Code, Nodes } from "mdast";
import { spanOf } from "../../core/markdown.ts";

/** Gives one spelling to line ends, and drops a byte order mark. */
export function normalize(markdown: string): string {
  return markdown.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}

export function sourceOf(node: Nodes, text: string): string {
  const span = spanOf(node);
  return span ? text.slice(span.start, span.end) : "";
}

/** Where the outermost nodes of these types are, in order. */
export function spansOf(node: Nodes, types: Nodes["type"][]): { start: number; end: number }[] {
  const span = types.includes(node.type) && spanOf(node);
  if (span) return [span];
  return "children" in node ? node.children.flatMap((child) => spansOf(child, types)) : [];
}

/** What a further line of this block must start with, to stay in the same quotes and list items. */
export function linePrefixOf(block: Nodes, text: string): string {
  const start = spanOf(block)?.start ?? 0;
  const lineStart = start === 0 ? 0 : text.lastIndexOf("\n", start - 1) + 1;
  return text.slice(lineStart, start).replace(/[^>\t]/g, " ");
}

export interface Fence {
  marks: string;
  /** The offset of the first line of code. */
  contentStart: number;
  /** The offset of the line end before the closing fence, or else the block's end. */
  contentEnd: number;
  closed: boolean;
}

/** Unset for an indented code block. */
export function fenceOf(code: Code, text: string): Fence | undefined {
  const source = sourceOf(code, text);
  const [opening, marks] = /^(`{3,}|~{3,})[^\n]*\n?/.exec(source) ?? [];
  if (!opening || !marks) return undefined;
  const start = spanOf(code)?.start ?? 0;
  const lastBreak = source.lastIndexOf("\n");
  const lastLine = source.slice(lastBreak + 1);
  // A last line that only looks like a fence is part of the code, and then the line counts agree.
  const closed =
    lastBreak >= 0 &&
    lastLine.includes(marks) &&
    (code.value === "" || source.split("\n").length === code.value.split("\n").length + 2);
  return {
    marks,
    contentStart: start + opening.length,
    contentEnd: start + (closed ? lastBreak : source.length),
    closed,
  };
}
