import { z } from "zod";
import { quote } from "../markdown/inbound.ts";
import { fileSchema } from "./files.ts";
import type { Self } from "./login.ts";
import { escapeMrkdwn, mrkdwnToMarkdown } from "./mrkdwn.ts";

const text = z.string().optional().catch(undefined);
const list = z.array(z.unknown()).catch([]);

/** An alert's card, a forwarded message or a link's preview. */
export const attachmentSchema = z.object({
  pretext: text,
  author_name: text,
  title: text,
  title_link: text,
  text,
  fields: z.array(z.object({ title: text, value: z.coerce.string().default("") })).catch([]),
  blocks: list,
  footer: text,
  fallback: text,
  from_url: text,
  files: z.array(fileSchema).catch([]),
});
type Attachment = z.infer<typeof attachmentSchema>;

interface Content {
  text: string;
  blocks: unknown[];
  attachments: Attachment[];
  files: z.infer<typeof fileSchema>[];
}

/** All that a message shows, as Markdown. Attachments are quoted, so a mention in a forwarded message wakes nobody. */
export function messageText(message: Content, self: Self): string {
  const blocks = message.blocks.map((block) => nodeSchema.parse(block));
  // What a person types comes both as `text` and as a rich text block. An app's `text` is often just a summary.
  const isTyped = (block: Node): boolean => block.type === "rich_text" && message.text !== "";
  const shown = lines(blocks.filter((block) => !isTyped(block)).map(nodeText), "\n\n");
  const links = message.files.filter((file) => file.is_external).map((file) => link(file.url_private, file.name));
  const said = lines([shown.includes(message.text) ? "" : message.text, shown, ...links], "\n\n");
  const cards = message.attachments.map((attachment) => mrkdwnToMarkdown(attachmentText(attachment), self));
  return lines([mrkdwnToMarkdown(said, self), ...cards.filter(Boolean).map(quote)], "\n\n");
}

function attachmentText(attachment: Attachment): string {
  const fields = attachment.fields.map(({ title, value }) => lines([title, value], ": "));
  const content = lines([attachment.text, ...fields, ...attachment.blocks.map(nodeText)]);
  const heading = [attachment.pretext, attachment.author_name, link(attachment.title_link, attachment.title)];
  return lines([...heading, content || attachment.fallback, attachment.footer, attachment.from_url]);
}

/** Blocks and their elements share these fields, so kinds that Slack adds later are still read. */
const nodeSchema = z
  .object({
    type: text,
    text: z.unknown().optional(),
    title: z.unknown().optional(),
    fields: list,
    elements: list,
    accessory: z.unknown().optional(),
    rows: z.array(list).catch([]),
    style: z.object({ code: z.boolean().optional() }).optional().catch(undefined),
    url: text,
    image_url: text,
    alt_text: text,
    name: text,
    user_id: text,
    channel_id: text,
  })
  .catch({ fields: [], elements: [], rows: [] });
type Node = z.infer<typeof nodeSchema>;

function nodeText(value: unknown): string {
  if (value === undefined) return "";
  if (typeof value === "string") return escapeMrkdwn(value);
  const node = nodeSchema.parse(value);
  const elements = node.elements.map(nodeText);
  switch (node.type) {
    case "mrkdwn":
      return String(node.text ?? "");
    case "text":
      return node.style?.code ? `\`${nodeText(node.text)}\`` : nodeText(node.text);
    case "user":
      return `<@${node.user_id}>`;
    case "channel":
      return `<#${node.channel_id}>`;
    case "emoji":
      return `:${node.name}:`;
    case "image":
      return link(node.image_url, node.alt_text);
    case "link":
    case "button":
      return node.url ? link(node.url, nodeText(node.text)) : "";
    case "rich_text_section":
      return elements.join("");
    case "rich_text_preformatted":
      return `\`\`\`\n${elements.join("")}\n\`\`\``;
    case "rich_text_quote":
      return quote(elements.join(""));
    case "rich_text_list":
      return lines(elements.map((item) => `- ${item}`));
    case "table":
      return lines(node.rows.map((cells) => `| ${cells.map(nodeText).join(" | ")} |`));
    default:
      return lines([...[node.title, node.text, ...node.fields].map(nodeText), ...elements, nodeText(node.accessory)]);
  }
}

function link(url: string | undefined, label = ""): string {
  return url ? `<${url}${label && `|${label}`}>` : label;
}

function lines(parts: (string | undefined)[], separator = "\n"): string {
  return parts.filter(Boolean).join(separator);
}
