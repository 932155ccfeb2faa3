import { relative } from "node:path";
import type { z } from "zod";
import { UserError } from "../errors.ts";
import { readTextFile } from "../text-file.ts";
import { crossCheck, type Draft, SECTIONS } from "./cross-checks.ts";
import { formatPath, type Problem } from "./problem.ts";
import { type Config, configSchema } from "./schema.ts";
import { checkShape } from "./shape.ts";
import { parseYaml, type YamlSource } from "./yaml-source.ts";

const MAX_SHOWN = 50;

export function loadConfig(path: string): Config {
  const text = readTextFile(path);
  if (text === undefined)
    throw new UserError(
      `${path} does not exist. \`crewline start\` writes a first one; CREWLINE_CONFIG names another.`,
    );
  const nearby = relative(process.cwd(), path);
  return parseConfig(text, nearby.startsWith("..") ? path : nearby);
}

/** Throws a `UserError` with one line for each problem: file, line, key and what to do. */
export function parseConfig(text: string, file = "crewline.yaml"): Config {
  const source = parseYaml(text, file);
  source.data ??= {};
  const { config, problems } = checkShape(source);
  const all = problems.concat(crossCheck(config ?? salvage(source.data)));
  if (config && all.length === 0) return config;
  throw new UserError(report(all, source, file));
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

function report(problems: Problem[], source: YamlSource, file: string): string {
  const lines = problems
    .slice(0, MAX_SHOWN)
    .map((problem) => ({ ...problem, line: source.lineOf(problem.path) }))
    .sort((a, b) => a.line - b.line)
    .map(({ line, path, message }) => {
      const sentence = /[.?…]$/.test(message) ? message : `${message}.`;
      return `${file}:${line}: ${formatPath(path) || "The file"} ${sentence}`;
    });
  if (problems.length > MAX_SHOWN) lines.push(`${problems.length - MAX_SHOWN} more problems are not shown.`);
  return lines.join("\n");
}
