import { basename } from "node:path";
import { codeOf, messageOf, UserError } from "../core/errors.ts";
import type { SkillRef } from "../core/protocol/claim.ts";
import { createRedactor } from "../core/redaction.ts";
import { hashOf, packBundle } from "./bundle.ts";
import { readGitSkill } from "./git-skill.ts";
import { readSkillFolder } from "./read-folder.ts";
import { describeSkill } from "./skill-file.ts";
import { parseSkillSource } from "./skill-source.ts";

export interface LoadedSkill {
  ref: SkillRef;
  /** All of its files as one text, whose sha256 is `ref.hash`. */
  bundle: string;
}

export interface LoadOptions {
  /** What a relative path starts from. */
  baseDirectory: string;
  cacheDirectory: string;
  /** Told when a git remote cannot be reached, and the last copy is used. */
  onStale?(reason: string): void;
}

/** Loads a skill from a path, a git URL or the built-in set. Every failure is a `UserError`. */
export async function loadSkill(written: string, options: LoadOptions): Promise<LoadedSkill> {
  try {
    const source = parseSkillSource(written, options.baseDirectory);
    const files =
      source.kind === "git"
        ? await readGitSkill(source, options.cacheDirectory, options.onStale)
        : await readSkillFolder(source.folder);
    const isRepository = source.kind === "git" && source.folder === ".";
    const folderName = isRepository ? basename(source.url, ".git") : basename(source.folder);
    const bundle = packBundle(files);
    return { ref: { ...describeSkill(files, folderName), hash: hashOf(bundle) }, bundle };
  } catch (error) {
    const missing = codeOf(error) === "ENOENT" && (error as NodeJS.ErrnoException).path;
    const reason = missing ? `${missing} does not exist` : messageOf(error).replace(/\.$/, "");
    // A git URL may hold a password.
    throw new UserError(createRedactor().redact(`Cannot load the skill ${written}: ${reason}.`));
  }
}
