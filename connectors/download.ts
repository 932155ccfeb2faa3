import { messageOf } from "../core/errors.ts";
import { MAX_FILE_BYTES, REQUEST_TIMEOUT_MS } from "./connector.ts";
import { kindOfStatus } from "./http-status.ts";
import { PlatformError } from "./platform-error.ts";

/** A file may be far larger than an API's answer. */
export const FILE_TIMEOUT_MS: number = 6 * REQUEST_TIMEOUT_MS;

const MAX_REDIRECTS = 3;

export interface DownloadOptions {
  /** Whether an address is the platform's own. Asked again at every redirect. */
  isOwn(url: URL): boolean;
  /** Sent only to the first address's origin. */
  headers?: Record<string, string>;
}

/** Fetches a file of at most `MAX_FILE_BYTES` from a platform's own hosts. */
export async function downloadFile(url: string, options: DownloadOptions): Promise<Uint8Array> {
  if (!URL.canParse(url)) throw new PlatformError("refused", "The file's address is not a URL.");
  try {
    return await readUpToLimit(await follow(new URL(url), options));
  } catch (error) {
    if (error instanceof PlatformError) throw error;
    throw new PlatformError("unavailable", `The file could not be fetched: ${messageOf(error)}`, { cause: error });
  }
}

async function follow(first: URL, { isOwn, headers }: DownloadOptions): Promise<Response> {
  const signal = AbortSignal.timeout(FILE_TIMEOUT_MS);
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!isOwn(url)) throw new PlatformError("refused", `Files are not fetched from ${url.origin}.`);
    const response = await fetch(url, {
      headers: url.origin === first.origin ? headers : {},
      redirect: "manual",
      signal,
    });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.headers.get("location");
    if (!location) throw new PlatformError(kindOfStatus(response.status), `${url.host} answered ${response.status}.`);
    url = new URL(location, url);
  }
  throw new PlatformError("refused", "The file's address redirects too often.");
}

async function readUpToLimit(response: Response): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_FILE_BYTES) throw new PlatformError("refused", `The file is over ${MAX_FILE_BYTES / 2 ** 20} MiB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
