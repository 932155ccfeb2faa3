import { relative } from "node:path";
import type { z } from "zod";
import { UserError } from "../errors.ts";
import { readTextFile } from "../text-file.ts";
import { parseYamlFile } from "./checked-yaml.ts";
import { crossCheck, type Draft, SECTIONS } from "./cross-checks.ts";
import { type Config, configSchema } from "./schema.ts";

export function loadConfig(path: string): Config {
  const text = readTextFile(path);
  if (text === undefined)
    throw new UserError(`${path} does not exist. \`crewline init\` writes one; CREWLINE_CONFIG names another.`);
  const nearby = relative(process.cwd(), path);
  return parseConfig(text, nearby.startsWith("..") ? path : nearby);
}

/** Throws a `UserError` with one line for each problem: file, line, key and what to do. */
export function parseConfig(text: string, file = "crewline.yaml"): Config {
  return parseYamlFile(text, file, configSchema, (config, data) => crossCheck(config ?? salvage(data)));
}

/** What can still be cross-checked when other parts have the wrong shape. */
function salvage(data: unknown): Draft {
  const { shape } = configSchema;
  const given: Record<string, unknown> = Object(data);
  const sections = SECTIONS.map((name) => {
    const record = name === "agents" ? shape.agents : shape[name].unwrap();
    const entrySchema: z.ZodType = record.valueType;
    const entries = Object.entries(typeof given[name] === "object" ? (given[name] ?? {}) : {});
    return [name, Object.fromEntries(entries.map(([key, entry]) => [key, entrySchema.safeParse(entry).data]))];
  });
  return {
    default_agent: shape.default_agent.safeParse(given.default_agent).data,
    default_project: shape.default_project.safeParse(given.default_project).data,
    ...Object.fromEntries(sections),
  };
}
