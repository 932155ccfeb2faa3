import { z } from "zod";
import { downloadFile } from "../download.ts";
import { PlatformError } from "../platform-error.ts";
import { isStorage, isUpload, type Origin, originOf } from "./files.ts";
import { commentPath, locate } from "./ids.ts";
import type { Site } from "./site.ts";

const renderedSchema = z.object({ body_html: z.string().nullish() });

/** Fetches an upload that `filesIn` found. */
export async function download(site: Site, address: string): Promise<Uint8Array> {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !isUpload(url, site.hosts))
    throw new PlatformError("refused", "Only files that were uploaded to GitHub are fetched.");
  const isOwn = (next: URL): boolean => isStorage(next, site.hosts);
  const origin = originOf(url);
  if (!origin) return downloadFile(address, { isOwn });

  const signed = await signedUrl(site, url, origin);
  if (signed) return downloadFile(signed, { isOwn });
  // Anyone can paste a private upload's address into a public thread, so the token is not lent to those.
  const { repo } = locate(origin.thread);
  if ((await site.scope(repo)).public || url.hostname.endsWith(".githubusercontent.com"))
    return downloadFile(address, { isOwn });
  return downloadFile(address, { isOwn, headers: { authorization: `token ${await site.api.token(repo)}` } });
}

/** The rendered comment links to each image by a URL that is good for a few minutes. */
async function signedUrl({ api }: Site, url: URL, { thread, commentId }: Origin): Promise<string | undefined> {
  const assetId = url.pathname.match(/[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/)?.[0];
  if (!assetId) return undefined;
  const { repo, number } = locate(thread);
  const headers = { accept: "application/vnd.github.full+json" };
  const { body_html } = await api.get(repo, commentPath(number, commentId), renderedSchema, { headers });
  return [...(body_html ?? "").matchAll(/ src="([^"]+)"/g)]
    .map(([, source = ""]) => source.replaceAll("&amp;", "&"))
    .find((source) => source.includes(assetId) && /[?&](?:jwt|token)=/.test(source));
}
