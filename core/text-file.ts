import { readFileSync, realpathSync, statSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, messageOf, UserError } from "./errors.ts";

const MAX_BYTES = 2 ** 20;

/** Reads a small file that a person wrote, in UTF-8 or with a byte order mark. Gives nothing if it does not exist. */
export function readTextFile(path: string): string | undefined {
  try {
    const stats = statSync(path);
    // A link to a device could be read without end. Password managers serve .env through a pipe.
    if ((stats.isCharacterDevice() || stats.isBlockDevice()) && realpathSync(path) !== "/dev/null")
      throw new Error("it is a device");
    if (stats.size > MAX_BYTES) throw new Error("it is larger than 1 MiB");
    const text = decodeText(readFileSync(path));
    if (/[\0\uFFFD]/.test(text)) throw new Error("it is not UTF-8 text. Save it as UTF-8");
    return text;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw new UserError(`Cannot read ${path}: ${messageOf(error)}.`, { cause: error });
  }
}

export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes).replace(/\r\n?/g, "\n");
}
