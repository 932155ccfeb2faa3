import type { Nodes } from "mdast";
import { parseMarkdown } from "./markdown.ts";
import { type MentionType, parseMentionUrl } from "./mention-links.ts";

/** The names in a text's mention links of one type. A link in a quote or in code reaches nobody. */
export function mentionedInProse(markdown: string, type: MentionType): string[] {
  const namesIn = (node: Nodes): string[] => {
    const mention = node.type === "link" ? parseMentionUrl(node.url) : undefined;
    if (mention?.type === type) return [mention.name];
    return node.type !== "blockquote" && "children" in node ? node.children.flatMap(namesIn) : [];
  };
  return new RegExp(`mention://${type}/`, "i").test(markdown) ? namesIn(parseMarkdown(markdown)) : [];
}
