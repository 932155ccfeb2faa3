import type { Link, Nodes, Table } from "mdast";
import { toString as textOf } from "mdast-util-to-string";
import { parseMarkdown, spanOf } from "../../core/markdown.ts";
import { type Mention, parseMentionUrl } from "../../core/mention-links.ts";
import { idOf } from "../../core/refs.ts";
import { fenceFor } from "../../core/untrusted-text.ts";
import type { Dialect } from "./dialect.ts";
import { fenceOf, linePrefixOf, normalize, sourceOf } from "./source.ts";

const ZERO_WIDTH_SPACE = "\u200b";
const AT_SIGN = "(?:@|&#0*64;|&#x0*40;|&commat;)";

/** Each match is the part of a ping or a marker after which a zero-width space breaks it. */
const ACTIVE_TEXT = new RegExp(
  [
    `(?<![a-z0-9])${AT_SIGN}(?![\\s${ZERO_WIDTH_SPACE}])`,
    `${AT_SIGN}(?=everyone|here\\b)`,
    "<(?=#|!(?!--))",
    "<!--\\s*crewline(?=:)",
  ].join("|"),
  "gi",
);

/** A longer cell of a table shown as code pushes the rest of its row aside. */
const MAX_COLUMN_WIDTH = 32;

interface Part {
  kind: "prose" | "verbatim" | "ping";
  text: string;
}

/**
 * Turns Markdown with mention links into a platform's text. The source is patched rather than printed from the
 * tree, so whatever needs no change stays as its author wrote it.
 */
export function renderMarkdown(markdown: string, dialect: Dialect): string {
  const text = normalize(markdown);
  const root = parseMarkdown(text);
  const parts: Part[] = [];
  let offset = 0;
  const append = (part: Part): void => {
    const last = parts.at(-1);
    // Prose is defused as a whole, so that no ping can be assembled from neighbouring parts.
    if (last?.kind === "prose" && part.kind === "prose") last.text += part.text;
    else if (part.text) parts.push(part);
  };
  const visit = (node: Nodes, bold: boolean): void => {
    const span = spanOf(node);
    const part = span && span.start >= offset && partFor(node, text, dialect, bold);
    if (part) {
      append({ kind: "prose", text: text.slice(offset, span.start) });
      append(part);
      offset = span.end;
    } else if ("children" in node) {
      for (const child of node.children) visit(child, bold || node.type === "strong");
    }
  };
  visit(root, false);
  append({ kind: "prose", text: text.slice(offset) });

  // An open fence would swallow whatever the connector appends.
  const last = root.children.at(-1);
  const fence = last?.type === "code" ? fenceOf(last, text) : undefined;
  if (fence && !fence.closed) append({ kind: "verbatim", text: (text.endsWith("\n") ? "" : "\n") + fence.marks });
  return parts.map((part, index) => print(part, parts[index - 1], parts[index + 1], dialect)).join("");
}

function partFor(node: Nodes, text: string, dialect: Dialect, bold: boolean): Part | undefined {
  if (node.type === "code" || node.type === "inlineCode") return { kind: "verbatim", text: sourceOf(node, text) };
  if (node.type === "table" && !dialect.tables && !hasLink(node)) {
    return { kind: "verbatim", text: tableAsCode(node).join(`\n${linePrefixOf(node, text)}`) };
  }
  if (node.type !== "link" && node.type !== "image" && node.type !== "definition") return undefined;
  const mention = node.type === "link" && parseMentionUrl(node.url);
  if (mention) return mentionPart(mention, node, dialect, bold);
  return node.url.includes("@") ? addressPart(sourceOf(node, text), node.url, dialect) : undefined;
}

function mentionPart({ type, name }: Mention, link: Link, dialect: Dialect, bold: boolean): Part {
  if (type === "issue") return { kind: "prose", text: plain(name) };
  if (type === "all") return { kind: "prose", text: "@all" };
  const label = plain(textOf(link).replace(/^@/, "") || name);
  if (type === "member") {
    const isOurs = new RegExp(`^${dialect.platform}:[\\w.-]+$`, "i").test(name);
    const ping = isOurs ? dialect.ping(idOf(name), label) : undefined;
    return ping ? { kind: "ping", text: ping } : { kind: "prose", text: `@${label}` };
  }
  const shown = (type !== "bot" && plain(name)) || label;
  return { kind: "prose", text: bold ? shown : `**${shown}**` };
}

/** A zero-width space would break an address such as `https://npmjs.com/package/@qa/tools`. */
function addressPart(source: string, url: string, { inert = String }: Dialect): Part {
  const encoded = url.replaceAll("@", "%40");
  const canStay = source === url && inert(url) === url && !/@(?:everyone|here)|</i.test(url);
  if (canStay) return { kind: "verbatim", text: source };
  const hasAtInPath = /^https?:\/\/[^/@]+\//i.test(url);
  return { kind: "prose", text: hasAtInPath ? source.replaceAll(url, () => encoded) : source };
}

function hasLink(node: Nodes): boolean {
  return "url" in node || "identifier" in node || ("children" in node && node.children.some(hasLink));
}

function tableAsCode(table: Table): string[] {
  const rows = table.children.map((row) => row.children.map((cell) => defuse(textOf(cell))));
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) {
      widths[column] = Math.min(MAX_COLUMN_WIDTH, Math.max(widths[column] ?? 1, cell.length));
    }
  }
  const lines = rows
    .toSpliced(
      1,
      0,
      widths.map((width) => "-".repeat(width)),
    )
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join(" | ")
        .trimEnd(),
    );
  const fence = fenceFor(lines.join("\n"));
  return [fence, ...lines, fence];
}

/** Keeps a name from being read as Markdown. */
function plain(name: string): string {
  return name.replace(/\s+/g, " ").replace(/[\\`*[\]<~|]|(?<![a-z0-9])_|_(?![a-z0-9])/gi, "\\$&");
}

function defuse(text: string): string {
  return text.replace(ACTIVE_TEXT, `$&${ZERO_WIDTH_SPACE}`);
}

function print(part: Part, before: Part | undefined, after: Part | undefined, dialect: Dialect): string {
  if (part.kind === "ping") {
    // Text that touches `@name` would turn it into an address, another person or a team.
    const lead = /^\w/.test(before?.text.at(-1) ?? "") && !part.text.startsWith("<") ? " " : "";
    const trail = /^[\w/-]/.test(after?.text ?? "") && /\w$/.test(part.text) ? " " : "";
    return lead + part.text + trail;
  }
  const text = part.kind === "prose" ? defuse(dialect.inert?.(part.text) ?? part.text) : part.text;
  if (!dialect.escape) return text;
  const quoteMarks = before ? /(\n[ \t>]*)/ : /((?:^|\n)[ \t>]*)/;
  return text
    .split(quoteMarks)
    .map((piece, index) => (index % 2 ? piece : dialect.escape?.(piece)))
    .join("");
}
