import { stripVTControlCharacters } from "node:util";
import { type Document, isMap, parseDocument } from "yaml";
import { UserError } from "../core/errors.ts";
import type { SkillFile } from "./bundle.ts";

export const SKILL_FILE = "SKILL.md";

/** Limits of the Agent Skills format. Some providers skip a skill that exceeds one. */
const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_LENGTH = 1024;

const MAX_FRONTMATTER_LENGTH = 16 * 1024;

interface SkillText {
  frontmatter: Document;
  /** The frontmatter as YAML, with the repairs that it needed to parse. */
  yaml: string;
  body: string;
}

/** A valid name and a one-line description, from the frontmatter where it has them. */
export function describeSkill(files: SkillFile[], folderName: string): { name: string; description: string } {
  const text = parseSkill(files);
  const name = slug(field(text, "name")) || slug(folderName) || "skill";
  return { name, description: descriptionOf(text, name).replace(/\s+/g, " ").slice(0, MAX_DESCRIPTION_LENGTH) };
}

/** The files, with frontmatter that a provider accepts in a folder of this name. All else is kept. */
export function nameSkill(files: SkillFile[], name: string): SkillFile[] {
  const text = parseSkill(files);
  const wanted = { name, description: descriptionOf(text, name) };
  const repairs = Object.entries(wanted).filter(
    ([key, value]) => text.frontmatter.get(key)?.toString().trim() !== value,
  );
  for (const [key, value] of repairs) text.frontmatter.set(key, value);
  const yaml = repairs.length > 0 ? text.frontmatter.toString({ lineWidth: 0 }) : text.yaml;
  const content = Buffer.from(`---\n${yaml}---\n${text.body}`);
  return files.map((file) => (file.path === SKILL_FILE ? { ...file, content } : file));
}

function parseSkill(files: SkillFile[]): SkillText {
  const text = files.find(({ path }) => path === SKILL_FILE)?.content.toString();
  if (text === undefined) throw new UserError(`it has no ${SKILL_FILE}`);
  if (!text.trim()) throw new UserError(`its ${SKILL_FILE} is empty`);
  const opening = /^\s*---[^\S\n]*\n/.exec(text)?.[0];
  if (!opening) return { frontmatter: parseDocument(""), yaml: "", body: text };
  const rest = text.slice(opening.length);
  const closing = /^---[^\S\n]*(?:\n|$)/m.exec(rest.slice(0, MAX_FRONTMATTER_LENGTH));
  if (!closing) throw new UserError(`the frontmatter of its ${SKILL_FILE} needs a closing --- within 16 KiB`);
  // As copied from a web page or a terminal.
  const written = stripVTControlCharacters(rest.slice(0, closing.index)).replaceAll("\u00A0", " ");
  const yaml = parseDocument(written).errors.length > 0 ? quoteProse(written) : written;
  const frontmatter = parseDocument(yaml);
  const [error] = frontmatter.errors;
  if (error || !(isMap(frontmatter.contents) || frontmatter.contents === null)) {
    const line = opening.split("\n").length - 1 + (error?.linePos?.[0].line ?? 1);
    throw new UserError(`line ${line} of its ${SKILL_FILE} is not valid frontmatter. Write it as key: "value"`);
  }
  return { frontmatter, yaml, body: rest.slice(closing.index + closing[0].length) };
}

/** People write `description: Use when: …`, which is not YAML. */
function quoteProse(yaml: string): string {
  return yaml.replace(/^([\w-]+): (.+)$/gm, (line, key: string, value: string) =>
    parseDocument(line).errors.length > 0 ? `${key}: ${JSON.stringify(value.trim())}` : line,
  );
}

function field({ frontmatter }: SkillText, key: string): string {
  const value: unknown = frontmatter.get(key);
  return typeof value === "string" || typeof value === "number" ? String(value).trim() : "";
}

function descriptionOf(text: SkillText, name: string): string {
  const firstLine = /[^\s#].{0,200}/u.exec(text.body)?.[0].trim();
  return field(text, "description") || firstLine || name;
}

function slug(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, MAX_NAME_LENGTH)
    .replace(/^-|-$/g, "");
}
