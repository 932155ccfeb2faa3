import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { FileRef } from "../../core/protocol/claim.ts";
import { MAX_FILE_BYTES, type Post } from "../connector.ts";
import { PlatformError } from "../platform-error.ts";
import { clientOptions, createCall } from "./api.ts";
import type { Slack } from "./login.ts";

const TRANSFER_TIMEOUT_MS = 60_000;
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

export async function downloadFile(slack: Slack, address: string): Promise<Uint8Array> {
  const url = address.startsWith(BY_ID) ? await lookUp(slack, address.slice(BY_ID.length)) : address;
  const origins = slack.config.api_url ? [...FILE_ORIGINS, new URL(slack.config.api_url).origin] : FILE_ORIGINS;
  if (!URL.canParse(url) || !origins.includes(new URL(url).origin))
    throw new PlatformError("refused", `${url} is not a file in Slack.`);
  try {
    const response = await fetch(url, {
      headers: { authorization: `Bearer ${slack.token}` },
      redirect: "manual",
      signal: AbortSignal.timeout(TRANSFER_TIMEOUT_MS),
    });
    if (response.status === 429 || response.status >= 500) throw new Error(`HTTP ${response.status}`);
    // Without the scope, Slack redirects to its sign-in page.
    if (!response.ok)
      throw new PlatformError("refused", `Slack withheld the file (HTTP ${response.status}). Check files:read.`);
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (size > MAX_FILE_BYTES) throw new PlatformError("refused", `The file is over ${MAX_FILE_BYTES >> 20} MiB.`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (cause) {
    if (cause instanceof PlatformError) throw cause;
    throw new PlatformError("unavailable", `Could not fetch the file from Slack: ${messageOf(cause)}`, { cause });
  }
}

/** Shares a post's files in a message of their own. That cannot carry metadata, so a block's id holds the key. */
export async function uploadFiles(
  slack: Slack,
  post: Omit<Post, "thread">,
  channel: string,
  ts: string,
): Promise<void> {
  const options = { ...clientOptions(slack.config.api_url, slack.context.log), timeout: TRANSFER_TIMEOUT_MS };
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
