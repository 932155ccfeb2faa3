import { isPermanent } from "./platform-error.ts";

/** A file's name with nothing in it that Markdown would read. */
export function shownName(name: string): string {
  return name
    .replace(/[^\p{L}\p{N} .-]/gu, "_")
    .slice(-100)
    .toWellFormed();
}

/** Markdown that shows an uploaded image, or links to any other file. */
export function fileLink(name: string, type: string, url: string): string {
  return `${type.startsWith("image/") ? "!" : ""}[${shownName(name)}](${url})`;
}

/** Waits for the Markdown of an upload. A refusal becomes a sentence, since the comment must still arrive. */
export function shownOrRefused(name: string, upload: Promise<string>): Promise<string> {
  return upload.catch((error: unknown) => {
    if (!isPermanent(error)) throw error;
    return `\`${shownName(name)}\` could not be attached. ${error.message}`;
  });
}
