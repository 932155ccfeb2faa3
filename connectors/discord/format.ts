import { ButtonStyle, ComponentType, MessageFlags } from "discord.js";
import type { Post } from "../connector.ts";
import type { Dialect } from "../markdown/dialect.ts";
import { replaceOutsideCode } from "../markdown/inbound.ts";
import { MARKER_LENGTH, markerOf } from "./post-keys.ts";

const MAX_CONTENT_LENGTH = 2000;

/** An emoji, a name of up to 64 characters with its underscores escaped, and their markup. */
const MAX_HEADER_LENGTH = 160;
const MAX_EMOJI_LENGTH = 16;

export const FILES_REFUSED = "\n-# Discord refused the attached files.";

export const DIALECT: Dialect = {
  platform: "discord",
  ping: (id) => (/^\d+$/.test(id) ? `<@${id}>` : undefined),
  tables: false,
  limit: MAX_CONTENT_LENGTH - MAX_HEADER_LENGTH - MARKER_LENGTH - FILES_REFUSED.length,
  unit: "characters",
};

/** The fields that a new message and an edit share. */
export function messageBody({ key, kind, text, agent, buttons = [] }: Omit<Post, "thread">): object {
  const components = buttons.map(({ label, action }) => ({
    type: ComponentType.Button,
    style: ButtonStyle.Secondary,
    label,
    custom_id: action,
  }));
  return {
    content: agent ? `${headerOf(agent)} ${markerOf(key)}\n${text}` : `${text} ${markerOf(key)}`,
    components: components.length > 0 ? [{ type: ComponentType.ActionRow, components }] : [],
    allowed_mentions: { parse: [], users: kind === "status" ? [] : pingedIn(text), replied_user: kind !== "status" },
    flags: MessageFlags.SuppressEmbeds,
  };
}

/** Only a channel's webhook can post under another name, and it has no nonces, so the name goes in the text. */
function headerOf({ name, avatar }: NonNullable<Post["agent"]>): string {
  const emoji = avatar.length <= MAX_EMOJI_LENGTH && !URL.canParse(avatar) ? `${avatar} ` : "";
  return `${emoji}**${name.replaceAll("_", "\\_")}**`;
}

/** In prose, only member links are left in this form. Code keeps it too, and must not ping. */
function pingedIn(text: string): string[] {
  const ids = new Set<string>();
  replaceOutsideCode(text, /<@(\d+)>/g, ([whole, id = ""]) => ids.add(id) && whole);
  return [...ids];
}
