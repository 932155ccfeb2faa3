import { parseMarkdown } from "../../core/markdown.ts";
import { type Cut, findCut, START, textBetween } from "./cut.ts";
import { type Dialect, sizeIn } from "./dialect.ts";
import { renderMarkdown } from "./render.ts";
import { normalize, spansOf } from "./source.ts";

/**
 * Turns Markdown with mention links into the texts of one or more posts, each within the dialect's limit.
 * Each piece is rendered by itself, as the platform will read it, so a cut cannot expose a ping.
 */
export function formatMarkdown(markdown: string, dialect: Dialect): string[] {
  // Mention links shrink when rendered, so a longer text may still fit.
  if (markdown.length <= dialect.limit * 4) {
    const whole = renderMarkdown(markdown, dialect);
    if (sizeIn(dialect, whole) <= dialect.limit) return [whole];
  }
  const text = showDefinitions(normalize(markdown)).trimEnd();
  const root = parseMarkdown(text);
  const posts: string[] = [];
  let from: Cut = START;
  let room = dialect.limit;
  while (from.next < text.length) {
    const to = findCut(root, text, from.next, room);
    // Fences and headers are left out where they crowd out the text itself.
    const piece = room > dialect.limit / 32 ? textBetween(text, from, to) : text.slice(from.next, to.end);
    const post = renderMarkdown(piece, dialect);
    const size = sizeIn(dialect, post);
    if (size > dialect.limit && room > 1) {
      room = Math.max(1, Math.floor(((to.end - from.next) * dialect.limit * 0.98) / size));
      continue;
    }
    if (post.trim()) posts.push(post);
    from = to;
    room = dialect.limit;
  }
  return posts.length > 0 ? posts : [""];
}

/** A platform hides `[1]: https://…` and footnotes, which would be lost in a post apart from their references. */
function showDefinitions(text: string): string {
  if (!text.includes("]:")) return text;
  const definitions = spansOf(parseMarkdown(text), ["definition", "footnoteDefinition"]);
  const starts = [0, ...definitions.map(({ start }) => start)];
  return starts.map((start, index) => text.slice(start, starts[index + 1])).join("\\");
}
