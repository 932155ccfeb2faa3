import { readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { parse as parseDotenv } from "dotenv";
import JSON5 from "json5";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import { codeOf, messageOf, UserError } from "../../core/errors.ts";
import { matchesAny } from "../host/variable-names.ts";
import { dependOn } from "./host-changes.ts";
import { parseObject } from "./json-lines.ts";
import type { ProviderSpec } from "./provider.ts";

export type Settings = Record<string, unknown>;

/** In JSON, TOML, YAML or a `.env` file. */
const SECRET_ENTRY = /(?:token|key|secret|access|refresh)["']?[ \t]*[:=][ \t]*["']?([\w.~+/=-]{16,8192})/gi;
const settingsSchema = z.record(z.string(), z.unknown()).catch(() => ({}));
const PARSERS: Record<string, (text: string) => unknown> = {
  ".toml": (text) => parseToml(text, { integersAsBigInt: true }),
  ".yaml": parseYaml,
};

/** JSON5 allows comments, but is slow on the megabytes that `.claude.json` grows to. */
const parseJson = (text: string): unknown => parseObject(text) ?? JSON5.parse(text);

/**
 * One of the user's own settings files, by its path in their home; empty if they have none.
 * Name the `keys` of a file that its CLI keeps rewriting, so that other changes do not end a warm process.
 */
export function hostSettings(spec: ProviderSpec, path: string, keys?: string[]): Settings {
  return dependOn(spec, path, () => (keys ? pick(readSettings(spec, path), keys) : readSettings(spec, path)));
}

function readSettings(spec: ProviderSpec, path: string): Settings {
  const text = readHostFile(spec, path);
  reportSecrets(spec, text);
  try {
    return section(text?.trim() && (PARSERS[extname(path)] ?? parseJson)(text));
  } catch (error) {
    // Later lines of a parser's message quote the file, which may hold keys.
    const cause = messageOf(error).split("\n")[0];
    throw new UserError(`~/${path} on the host is not valid (${cause}). Correct it, then ask again.`);
  }
}

/** The text of one of the user's files, whose secrets are redacted from then on. */
export function hostFile(spec: ProviderSpec, path: string): string | undefined {
  const text = dependOn(spec, path, () => readHostFile(spec, path));
  reportSecrets(spec, text);
  return text;
}

export function reportSecrets(spec: ProviderSpec, text = ""): void {
  const values = [...text.matchAll(SECRET_ENTRY)].map(([, value = ""]) => value);
  // A value without a digit is likely to name the variable that holds the key.
  spec.onSecrets(values.filter((value) => /\d/.test(value)));
}

export function readHostFile(spec: ProviderSpec, path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(join(spec.hostHome, path)));
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Those of `names` that a CLI's own `.env` file adds to the environment. The rest may be chat or tracker tokens. */
export function hostVariables(spec: ProviderSpec, path: string, names: string[]): Record<string, string> {
  const variables = Object.entries(parseDotenv(hostFile(spec, path) ?? ""));
  return Object.fromEntries(variables.filter(([name]) => matchesAny(names, name) && !(name in spec.env)));
}

/** A nested table of settings; empty if the value is anything else. */
export function section(value: unknown): Settings {
  return settingsSchema.parse(value);
}

export function pick(settings: Settings, keys: string[]): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => keys.includes(key)));
}

export function omit(settings: Settings, keys: string[]): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => !keys.includes(key)));
}
