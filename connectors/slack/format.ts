import emoji from "node-emoji";
import type { Post } from "../connector.ts";
import type { Dialect } from "../markdown/dialect.ts";
import { formatMarkdown } from "../markdown/format.ts";
import type { Self } from "./login.ts";
import { METADATA_TYPE } from "./messages.ts";
import { escapeMrkdwn } from "./mrkdwn.ts";

const DIALECT: Dialect = {
  platform: "slack",
  ping: (id) => (/^[UW]\w+$/.test(id) ? `<@${id}>` : undefined),
  // Entities are not used, since Markdown shows them as they are in code and in a link's address.
  escape: (text) => text.replace(/<(?=@\w+[>|]|!(?:channel|here|everyone|group|subteam)\b)/gi, "<\u200b"),
  tables: true,
  // Slack divides a `text` of over 4,000 characters by itself. This leaves room for a name and a title.
  limit: 3700,
  unit: "characters",
};

export function formatForSlack(markdown: string): string[] {
  return formatMarkdown(markdown, DIALECT);
}

export interface Content {
  text: string;
  blocks: object[];
  metadata: object;
}

/** What a post shows: a Markdown block, and the same as `text` for notifications and screen readers. */
export function contentOf(self: Self, post: Omit<Post, "thread">): Content {
  const named = !post.agent || self.scopes?.includes("chat:write.customize");
  const markdown = named ? post.text : `**${post.agent?.name}**\n\n${post.text}`;
  const buttons = post.buttons?.map(({ label, action }, index) => ({
    type: "button",
    action_id: `crewline_${index}`,
    text: { type: "plain_text", text: label },
    value: action,
  }));
  return {
    // Only pings are left in this shape by `formatForSlack`.
    text: escapeMrkdwn(markdown).replace(/&lt;(@\w+)&gt;/g, "<$1>"),
    blocks: [
      { type: "markdown", text: markdown },
      ...(buttons?.length ? [{ type: "actions", elements: buttons }] : []),
    ],
    metadata: { event_type: METADATA_TYPE, event_payload: { key: post.key } },
  };
}

/** The agent's name and avatar. Slack ignores them without `chat:write.customize`. */
export function lookOf(agent: Post["agent"]): Record<string, string | undefined> {
  if (!agent) return {};
  const { name, avatar } = agent;
  if (/^https?:\/\//i.test(avatar)) return { username: name, icon_url: avatar };
  const known = emoji.find(avatar)?.key;
  return { username: name, icon_emoji: /^:.+:$/.test(avatar) ? avatar : known && `:${known}:` };
}
