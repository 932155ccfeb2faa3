import { getMimeType } from "hono/utils/mime";
import type { Nodes } from "mdast";
import { toString as textOf } from "mdast-util-to-string";
import { parseMarkdown } from "../../core/markdown.ts";
import type { FileRef } from "../../core/protocol/claim.ts";
import { downloadFile, FILE_TIMEOUT_MS } from "../download.ts";
import { fileLink } from "../file-links.ts";
import { kindOfStatus } from "../http-status.ts";
import { PlatformError } from "../platform-error.ts";
import { toPlatformError } from "./errors.ts";
import type { Link } from "./link.ts";
import { START_UPLOAD } from "./mutations.ts";

/** Linear keeps a comment's files as links in its text. */
export function filesIn(text: string, { isUpload }: Link): FileRef[] {
  const files = new Map<string, FileRef>();
  for (const node of text.includes("://") ? linksUnder(parseMarkdown(text)) : []) {
    const url = URL.canParse(node.url) ? new URL(node.url) : undefined;
    if (!url || !isUpload(url)) continue;
    // The query is a signature that lapses; the token works without it.
    const address = url.origin + url.pathname;
    files.set(address, { url: address, name: (textOf(node) || url.pathname).split("/").at(-1) || "file" });
  }
  return [...files.values()];
}

export function download(url: string, { login, isUpload }: Link): Promise<Uint8Array> {
  return login.authorized((authorization) => downloadFile(url, { isOwn: isUpload, headers: { authorization } }));
}

/** Gives the Markdown that shows the file. */
export async function upload({ name, base64 }: { name: string; base64: string }, { api }: Link): Promise<string> {
  const body = Buffer.from(base64, "base64");
  const type = getMimeType(name)?.split(";")[0] ?? "application/octet-stream";
  const { uploadUrl, assetUrl, headers } = await api.request(START_UPLOAD, { name, type, size: body.length });
  const signed = new Headers({ "content-type": type, "cache-control": "public, max-age=31536000" });
  for (const { key, value } of headers) signed.set(key, value);

  const signal = AbortSignal.timeout(FILE_TIMEOUT_MS);
  const response = await fetch(uploadUrl, { method: "PUT", headers: signed, body, signal }).catch((error: unknown) => {
    throw toPlatformError(error);
  });
  if (!response.ok)
    throw new PlatformError(kindOfStatus(response.status), `Linear's file store answered ${response.status}.`);
  return fileLink(name, type, assetUrl);
}

function linksUnder(node: Nodes): (Nodes & { url: string })[] {
  if ("url" in node) return [node];
  return "children" in node ? node.children.flatMap(linksUnder) : [];
}
