import { parseMarkdown } from "../../core/markdown.ts";
import { normalize, spansOf } from "./source.ts";

/** Replaces each match of a global pattern, such as a native mention, unless it starts in code. */
export function replaceOutsideCode(text: string, pattern: RegExp, replace: (match: RegExpExecArray) => string): string {
  const matches = [...text.matchAll(pattern)];
  if (matches.length === 0) return text;
  const code = spansOf(parseMarkdown(text), ["code", "inlineCode"]).reverse();
  let result = "";
  let offset = 0;
  for (const match of matches) {
    while ((code.at(-1)?.end ?? Number.POSITIVE_INFINITY) <= match.index) code.pop();
    if ((code.at(-1)?.start ?? Number.POSITIVE_INFINITY) <= match.index) continue;
    const before = text.slice(offset, match.index);
    const replacement = replace(match);
    // `!` before a link would make it an image, and the mention would be lost.
    const makesImage = replacement.startsWith("[") && /^[^\\]?!$/.test(before.slice(-2));
    result += (makesImage ? `${before.slice(0, -1)}\\!` : before) + replacement;
    offset = match.index + match[0].length;
  }
  return result + text.slice(offset);
}

/**
 * Rewrites a Slack or Discord message so that Markdown sees code and quotes where its author did. There a fence may
 * share its line with text, a quote ends with its line, and indentation means nothing.
 */
export function chatToMarkdown(message: string): string {
  const pieces = normalize(message).split("```");
  // A fence without a partner is text.
  if (pieces.length % 2 === 0) pieces.push(pieces.splice(-2).join("\\`\\`\\`"));
  const blocks = pieces.map((piece, index) =>
    index % 2 ? codeBlock(piece) : chatProse(piece, index > 0, index < pieces.length - 1),
  );
  return blocks.filter((block) => block !== "").join("\n");
}

export function quote(text: string): string {
  return text.replace(/^/gm, "> ");
}

function codeBlock(content: string): string {
  const opening = /^[\w+#.-]*\n/.test(content) ? "" : "\n";
  return `\`\`\`${opening}${content}${content.endsWith("\n") ? "" : "\n"}\`\`\``;
}

function chatProse(text: string, afterCode: boolean, beforeCode: boolean): string {
  const start = afterCode ? text.replace(/^ *\n?/, "") : text;
  const prose = (beforeCode ? start.replace(/[\n ]$/, "") : start)
    .replace(/^ {0,3}>.*\n(?! {0,3}>|\n|$)/gm, "$&\n")
    .replace(/^([ \t>*+.)\d-]*)~~~/gm, "$1\\~~~");
  // Indentation is kept where it only nests lists.
  if (!/ {4}|\t/.test(prose) || spansOf(parseMarkdown(prose), ["code"]).length === 0) return prose;
  return prose.replace(/^[ \t>*+.)\d-]+/gm, (marks) =>
    marks.replace(/[ \t]{2,}|\t/g, (indent) => "\u00a0".repeat(indent.length)),
  );
}
