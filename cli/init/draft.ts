import { constants, copyFileSync, existsSync, readFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { parseConfig } from "../../core/config/load.ts";
import type { Config } from "../../core/config/schema.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { readTextFile } from "../../core/text-file.ts";
import { fileHeader, isUntouchedStarter, refuseMisspelling } from "../first-run/starter.ts";
import { addEntry } from "./add-entry.ts";

/** The configuration as `init` will leave it. What it already says stays as it is. */
export interface Draft {
  /** There was no file, or only the starter crew as the first run wrote it. */
  isNew: boolean;
  readonly config: Config;
  /** Does nothing if the key is there. Refuses what would make the configuration wrong. */
  add(path: string[], value: unknown): void;
  /** Gives the files that it wrote. */
  save(): string[];
}

export function openDraft(file: string): Draft {
  refuseMisspelling(file);
  const original = readTextFile(file);
  const aside = file.replace(/(\.ya?ml)?$/, ".starter.yaml");
  const replacesStarter = original !== undefined && isUntouchedStarter(original) && !existsSync(aside);
  const isNew = replacesStarter || !original?.trim();
  let text = isNew || !original ? `${fileHeader(file)}\nagents:\n` : original;
  let config = parseConfig(text, file);

  return {
    isNew,
    get config() {
      return config;
    },
    add(path, value) {
      const next = addEntry(text, path, value);
      config = checkUnwritten(next);
      text = next;
    },
    save() {
      if (text === original) return [];
      if (readTextFile(file) !== original)
        throw new UserError(`${file} was changed meanwhile, and is left as it is. Run \`crewline init\` again.`);
      try {
        if (replacesStarter) copyFileSync(file, aside, constants.COPYFILE_EXCL);
        const usesCrlf = original !== undefined && readFileSync(file).includes("\r");
        writeFileAtomic.sync(file, usesCrlf ? text.replaceAll("\n", "\r\n") : text);
      } catch (error) {
        throw new UserError(`Cannot write ${file}: ${messageOf(error)}.`);
      }
      return replacesStarter ? [file, aside] : [file];
    },
  };
}

/** Its problems name no file and line, since nobody could look there. */
export function checkUnwritten(text: string): Config {
  try {
    return parseConfig(text);
  } catch (error) {
    throw new UserError(messageOf(error).replace(/^crewline\.yaml:\d+: /gm, ""));
  }
}

export function leftAsItIs(key: string): string {
  return `${key} is set already, and was left as it is. Change it in the configuration.`;
}
