import { createHash } from "node:crypto";
import { z } from "zod";

export const MAX_SKILL_FILES = 1000;
export const MAX_SKILL_BYTES: number = 10 * 2 ** 20;

export interface SkillFile {
  /** Relative to the skill's folder, with `/` between its parts. */
  path: string;
  content: Buffer;
  executable: boolean;
}

const pathSchema = z
  .string()
  .refine(
    (path) => path.split("/").every((part) => !/^(\.{0,2}|\.git)$|[\\\0]/i.test(part)),
    "leaves the skill's folder",
  );

const bundleSchema = z
  .array(z.object({ path: pathSchema, executable: z.boolean(), base64: z.string() }))
  .max(MAX_SKILL_FILES);

/** The same files give the same text, whatever their order and times. */
export function packBundle(files: SkillFile[]): string {
  return JSON.stringify(
    files
      .toSorted((a, b) => (a.path < b.path ? -1 : 1))
      .map(({ path, executable, content }) => ({ path, executable, base64: content.toString("base64") })),
  );
}

export function unpackBundle(bundle: string): SkillFile[] {
  return bundleSchema
    .parse(JSON.parse(bundle))
    .map(({ path, executable, base64 }) => ({ path, executable, content: Buffer.from(base64, "base64") }));
}

export function hashOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
