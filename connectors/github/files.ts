import { unescape as unescapeName } from "node:querystring";
import type { FileRef } from "../../core/protocol/claim.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { Hosts } from "./hosts.ts";

/** The comment that an upload was seen in. GitHub signs a private image's URL only as part of its comment. */
export interface Origin {
  thread: ThreadRef;
  commentId: string;
}

/** A URL, with the text of the Markdown link or image that it is the target of. */
const LINK = /(?:\[([^[\]\n]{1,200})\]\()?(https?:\/\/[^\s"'<>()[\]`]+)/g;

const UPLOAD_PATH = /^\/(?:user-attachments\/(?:assets|files)|[\w.-]+\/[\w.-]+\/(?:assets|files)|storage\/user)\/./;

/** The files that people uploaded into this text. Each URL carries its origin as a fragment. */
export function filesIn(text: string, hosts: Hosts, { thread, commentId }: Origin): FileRef[] {
  const files = new Map<string, FileRef>();
  for (const [, label, written = ""] of text.matchAll(LINK)) {
    const url = URL.canParse(written) && new URL(written.replace(/(?<=\w)[.,;:!?]{1,3}$/, ""));
    if (!url || !isUpload(url, hosts)) continue;
    url.hash = new URLSearchParams({ thread, commentId }).toString();
    const inUrl = unescapeName(url.pathname.split("/").at(-1) ?? "");
    if (!files.has(url.href))
      files.set(url.href, { url: url.href, name: inUrl.includes(".") ? inUrl : (label ?? inUrl) });
  }
  return [...files.values()];
}

export function originOf(url: URL): Origin | undefined {
  const { thread, commentId } = Object.fromEntries(new URLSearchParams(url.hash.slice(1)));
  const wellFormed = /^github:[\w.-]+\/[\w.-]+#\d+$/.test(thread ?? "") && /^[\w-]+$/.test(commentId ?? "");
  return wellFormed && thread && commentId ? { thread, commentId } : undefined;
}

export function isUpload(url: URL, hosts: Hosts): boolean {
  if (url.username || url.password) return false;
  if (url.origin === hosts.web) return UPLOAD_PATH.test(url.pathname);
  if (url.origin === hosts.web.replace("://", "://media.")) return true;
  return hosts.cloud && /^https:\/\/(?:private-)?user-images\.githubusercontent\.com$/.test(url.origin);
}

/** Where GitHub redirects to for an upload's content. */
export function isStorage(url: URL, hosts: Hosts): boolean {
  const cloudStorage = /^https:\/\/(?:[\w-]+\.githubusercontent\.com|github-production-[\w-]+\.s3\.amazonaws\.com)$/;
  return isUpload(url, hosts) || (hosts.cloud && cloudStorage.test(url.origin));
}
