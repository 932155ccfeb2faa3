import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

export const REVIEW = "---\nname: review\ndescription: Reviews code.\n---\nRead the diff.\n";

/** A temporary folder with these files. Those ending in `.sh` are executable. */
export function folderWith(files: Record<string, string | Buffer>) {
  const baseDirectory = mkdtempSync(join(tmpdir(), "crewline-skills-"));
  onTestFinished(() => rmSync(baseDirectory, { recursive: true, force: true }));
  const at = (path: string) => join(baseDirectory, path);
  const write = (path: string, content: string | Buffer) => {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content, { mode: path.endsWith(".sh") ? 0o755 : 0o644 });
  };
  for (const [path, content] of Object.entries(files)) write(path, content);
  return { baseDirectory, cacheDirectory: at("cache"), at, write };
}
