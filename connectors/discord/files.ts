import { Routes } from "discord.js";
import type { FileRef } from "../../core/protocol/claim.ts";
import { downloadFile } from "../download.ts";
import { isPermanent } from "../platform-error.ts";
import type { Api } from "./api.ts";
import { type Message, messageSchema } from "./shapes.ts";

const FILE_ORIGINS = ["https://cdn.discordapp.com", "https://media.discordapp.net"];

/** An attachment's address lapses, so it carries its message as a fragment, from which a new one can be had. */
export function filesOf(message: Message): FileRef[] {
  return [message, ...message.message_snapshots.map((copy) => copy.message)]
    .flatMap(({ attachments }) => attachments)
    .map(({ url, filename }) => ({ url: `${url}#${message.channel_id}/${message.id}`, name: filename }));
}

export async function download(url: string, api: Api, apiUrl: string | undefined): Promise<Uint8Array> {
  const origins = apiUrl ? [new URL(apiUrl).origin] : FILE_ORIGINS;
  const isOwn = ({ origin }: URL): boolean => origins.includes(origin);
  try {
    return await downloadFile(url, { isOwn });
  } catch (error) {
    const [, path, channelId, messageId] = /^([^?#]+)[^#]*#(\d+)\/(\d+)$/.exec(url) ?? [];
    if (!isPermanent(error) || error.kind !== "not_found" || !channelId || !messageId) throw error;
    const message = await api.get(Routes.channelMessage(channelId, messageId), messageSchema);
    const renewed = filesOf(message).find((file) => file.url.startsWith(`${path}?`));
    if (!renewed) throw error;
    return downloadFile(renewed.url, { isOwn });
  }
}
