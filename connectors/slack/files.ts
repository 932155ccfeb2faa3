import { z } from "zod";
import type { FileRef } from "../../core/protocol/claim.ts";
import type { Post } from "../connector.ts";
import { downloadFile, FILE_TIMEOUT_MS } from "../download.ts";
import { PlatformError } from "../platform-error.ts";
import { clientOptions, createCall } from "./api.ts";
import { mayUse, type Slack } from "./login.ts";

const FILE_ORIGINS = ["https://files.slack.com", "https://files-origin.slack.com"];
/** In a shared channel a file comes as an id alone. Its address is looked up when it is wanted. */
const BY_ID = "slack-file:";

export const fileSchema = z.object({
  id: z.string().optional(),
  name: z.string().optional().catch(undefined),
  url_private: z.string().optional(),
  is_external: z.boolean().optional(),
  file_access: z.string().optional(),
});

export function fileRef(file: z.infer<typeof fileSchema>): FileRef | undefined {
  const url = file.file_access === "check_file_info" ? BY_ID + file.id : file.url_private;
  return url && !file.is_external ? { url, name: file.name ?? file.id ?? "file" } : undefined;
}

export async function fetchFile(slack: Slack, address: string): Promise<Uint8Array> {
  // Slack would answer with its sign-in page.
  if (!mayUse(slack.self, "files:read"))
    throw new PlatformError("refused", "The Slack app lacks the scope files:read. Add it and reinstall the app.");
  const url = address.startsWith(BY_ID) ? await lookUp(slack, address.slice(BY_ID.length)) : address;
  const origins = slack.config.api_url ? [...FILE_ORIGINS, new URL(slack.config.api_url).origin] : FILE_ORIGINS;
  const headers = { authorization: `Bearer ${slack.token}` };
  return downloadFile(url, { isOwn: ({ origin }) => origins.includes(origin), headers });
}

/** Shares a post's files in a message of their own. That cannot carry metadata, so a block's id holds the key. */
export async function uploadFiles(
  slack: Slack,
  post: Omit<Post, "thread">,
  channel: string,
  ts: string,
): Promise<void> {
  const options = { ...clientOptions(slack.config.api_url, slack.context.log), timeout: FILE_TIMEOUT_MS };
  const caption = { type: "plain_text", text: `From ${post.agent?.name ?? "Crewline"}:` };
  await createCall(slack.token, options)("files.uploadV2", {
    channel_id: channel,
    thread_ts: ts,
    blocks: [{ type: "section", block_id: post.key, text: caption }],
    file_uploads: post.files?.map(({ name, base64 }) => ({ filename: name, file: Buffer.from(base64, "base64") })),
  });
}

async function lookUp({ call }: Slack, file: string): Promise<string> {
  return z.object({ file: fileSchema }).parse(await call("files.info", { file })).file.url_private ?? file;
}
