import { isUtf8 } from "node:buffer";
import { extname } from "node:path";
import { z } from "zod";
import { messageOf, UserError } from "../../core/errors.ts";
import { decodeText } from "../../core/text-file.ts";
import { fenceFor } from "../../core/untrusted-text.ts";
import type { AttachedFile } from "../connector.ts";
import { FILE_TIMEOUT_MS } from "../download.ts";
import { fileLink, shownName } from "../file-links.ts";
import { kindOfStatus } from "../http-status.ts";
import { PlatformError } from "../platform-error.ts";
import { parseAnswer } from "./api.ts";
import type { Repo } from "./ids.ts";
import { createdSchema } from "./payloads.ts";
import type { Site } from "./site.ts";

/** GitHub takes no other uploads from a token, and the type must agree with the name. */
const MEDIA_TYPES: Record<string, string | undefined> = {
  ...{ ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif" },
  ...{ ".webp": "image/webp", ".svg": "image/svg+xml" },
  ...{ ".mp4": "video/mp4", ".mov": "video/quicktime", ".webm": "video/webm" },
};

/** About four comments. */
const MAX_TEXT_BYTES = 200 * 1024;

const typeOf = (name: string): string | undefined => MEDIA_TYPES[extname(name).toLowerCase()];

/** Puts text files in code blocks, and leaves images and videos to be uploaded. */
export function embedFiles(files: AttachedFile[]): { markdown: string; files: AttachedFile[] } {
  const texts = files.filter(({ name }) => !typeOf(name));
  if (texts.reduce((sum, { base64 }) => sum + Buffer.byteLength(base64, "base64"), 0) > MAX_TEXT_BYTES)
    throw new UserError(
      "On GitHub, files other than images and videos may total 200 KiB. Attach the part that matters.",
      {
        status: 413,
      },
    );
  return { markdown: texts.map(codeBlockOf).join(""), files: files.filter(({ name }) => typeOf(name)) };
}

function codeBlockOf({ name, base64 }: AttachedFile): string {
  const bytes = Buffer.from(base64, "base64");
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new UserError(`GitHub takes only images, videos and UTF-8 text, and ${name} is none of those.`);
  const text = decodeText(bytes).replace(/\n$/, "");
  const fence = fenceFor(text);
  return `\n\n\`${shownName(name)}\`\n\n${fence}${/\.(\w{1,10})$/.exec(name)?.[1] ?? ""}\n${text}\n${fence}`;
}

/** Gives the Markdown that shows it. The endpoint is that of `gh issue comment --attach`, outside the REST API. */
export async function uploadMedia({ api, hosts }: Site, repo: Repo, { name, base64 }: AttachedFile): Promise<string> {
  const type = typeOf(name) ?? "";
  const { id } = await api.poll(repo, "", createdSchema);
  const query = new URLSearchParams({ name, content_type: type, repository_id: id });
  const response = await fetch(`${hosts.uploads}/user-attachments/assets?${query}`, {
    method: "POST",
    headers: { authorization: `token ${await api.token(repo)}`, "content-type": "application/octet-stream" },
    body: Buffer.from(base64, "base64"),
    signal: AbortSignal.timeout(FILE_TIMEOUT_MS),
  }).catch((error: unknown) => {
    throw new PlatformError("unavailable", `GitHub did not answer an upload: ${messageOf(error)}`);
  });
  const answer: unknown = await response.json().catch(() => undefined);
  if (response.ok) {
    const { url } = parseAnswer(z.object({ url: z.url() }), answer);
    // An address that stands alone becomes a player.
    return type.startsWith("video/") ? url : fileLink(name, type, url);
  }
  // The token has just worked on the API, so a 401 here is this host's own refusal.
  const kind = response.status === 401 ? "refused" : kindOfStatus(response.status);
  const why =
    response.status === 404 ? "It takes uploads from a person's token, but not from every App or server." : "";
  throw new PlatformError(kind, `GitHub answered ${response.status}. ${why}`.trim());
}
