import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { messageOf } from "../../core/errors.ts";
import type { FileRef } from "../../core/protocol/claim.ts";
import type { LocalFiles } from "../prompts/turn-prompt.ts";
import { writeInside } from "../workdirs/safe-files.ts";

const MOST_FILES = 20;
const AT_ONCE = 3;

/** Saves a thread's files in the workdir, where they stay for later turns. One that fails does not fail the run. */
export async function fetchThreadFiles(
  files: FileRef[],
  workdir: string,
  download: (url: string) => Promise<{ base64: string }>,
): Promise<LocalFiles> {
  const local: LocalFiles = new Map();
  const newestFirst = [...new Map(files.toReversed().map((file) => [file.url, file])).values()];
  await pLimit(AT_ONCE).map(newestFirst, async ({ url, name }, index) => {
    const path = join(
      ".agent_context/files",
      createHash("sha256").update(url).digest("hex").slice(0, 12),
      safeName(name),
    );
    try {
      if (!existsSync(join(workdir, path))) {
        if (index >= MOST_FILES) throw new Error(`Only the newest ${MOST_FILES} files are downloaded.`);
        writeInside(workdir, path, Buffer.from((await download(url)).base64, "base64"));
      }
      local.set(url, { path: join(workdir, path) });
    } catch (error) {
      local.set(url, { name: safeName(name), error: messageOf(error) });
    }
  });
  return local;
}

/** Keeps the end, where the extension is. */
function safeName(name: string): string {
  const plain = [...name.replace(/[^\p{L}\p{N}._-]+/gu, "_")].slice(-60).join("");
  return plain.replace(/^[.-]+/, "") || "file";
}
