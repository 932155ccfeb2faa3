import type { z } from "zod";
import { UserError } from "../errors.ts";
import { formatProblems, hint, type KeyPath, type Problem } from "./problem.ts";
import { parseYaml, type YamlSource } from "./yaml-source.ts";

type Issue = z.core.$ZodIssue;
type RawIssue = z.core.$ZodRawIssue;

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, such as [a, b]",
  object: "a map of `key: value` lines",
  record: "a map of `key: value` lines",
};

/**
 * Reads a YAML file that a person wrote, or throws a `UserError` with a line for each problem: file, line, key and fix.
 * `crossCheck` finds what the schema cannot. It is given the raw data too, for when the shape is wrong.
 */
export function parseYamlFile<Value>(
  text: string,
  file: string,
  schema: z.ZodType<Value>,
  crossCheck: (value: Value | undefined, data: unknown) => Problem[] = () => [],
): Value {
  const source = parseYaml(text, file);
  const { value, problems } = checkShape(source, schema);
  const all = problems.concat(crossCheck(value, source.data));
  if (value !== undefined && all.length === 0) return value;
  throw new UserError(formatProblems(all, file, source.lineOf));
}

/** Spellings that can mean only one thing are put right in `source.data`, and it is checked again. */
function checkShape<Value>(source: YamlSource, schema: z.ZodType<Value>): { value?: Value; problems: Problem[] } {
  for (;;) {
    const result = schema.safeParse(source.data, { reportInput: true, error: word });
    if (result.success) return { value: result.data, problems: [] };
    const issues = flatten(result.error.issues, []);
    const repaired = issues.filter((issue) => repair(issue, source));
    if (repaired.length === 0) return { problems: issues.flatMap(describe) };
  }
}

/** Replaces a union's issue with those of the form that the writer most likely meant. */
function flatten(issues: Issue[], parent: KeyPath): Issue[] {
  return issues.flatMap((issue): Issue[] => {
    const path = [...parent, ...issue.path];
    if (issue.code === "invalid_key") return flatten(issue.issues, path);
    if (issue.code !== "invalid_union" || issue.errors.length === 0) return [{ ...issue, path }];
    const forms = issue.errors.map((form) => flatten(form, path));
    const isOtherKind = (form: Issue[]): boolean =>
      form.some((inner) => inner.code === "invalid_type" && inner.path.length === path.length);
    const [closest] = forms.filter((form) => !isOtherKind(form)).sort((a, b) => distance(a) - distance(b));
    if (closest) return closest;
    const kinds = forms.flat().flatMap((inner) => (inner.code === "invalid_type" ? (KINDS[inner.expected] ?? []) : []));
    return [{ ...issue, path, message: `must be ${[...new Set(kinds)].join(", or ")}` }];
  });
}

/** Keys that are unknown or missing speak most against a form. */
function distance(form: Issue[]): number {
  const weights = form.map((issue) =>
    issue.code === "unrecognized_keys" ? 10 * issue.keys.length : issue.input === undefined ? 5 : 1,
  );
  return weights.reduce((sum, weight) => sum + weight, 0);
}

function repair(issue: Issue, source: YamlSource): boolean {
  const value = meantValue(issue, source);
  const key = issue.path.at(-1);
  const parent = issue.path.slice(0, -1).reduce((node, step) => Object(node)[step], source.data);
  if (value === undefined || key === undefined || Object(parent)[key] !== issue.input) return false;
  return Reflect.set(Object(parent), key, value);
}

function meantValue(issue: Issue, source: YamlSource): unknown {
  const { input } = issue;
  if (issue.code === "invalid_value" && typeof input === "string")
    return issue.values.find((known) => known === input.trim().toLowerCase());
  if (issue.code !== "invalid_type") return undefined;
  if (input === null && (issue.expected === "object" || issue.expected === "record")) return {};
  if (input === null && issue.expected === "array") return [];
  if (typeof input === "string" && issue.expected === "number" && /^\s*\d+\s*$/.test(input)) return Number(input);
  // YAML would round a Discord id, and read version 1.10 as 1.1.
  const isScalar = typeof input === "number" || typeof input === "boolean";
  return isScalar && issue.expected === "string" ? source.textOf(issue.path) : undefined;
}

/** Words an issue that the schema gave no message of its own. */
function word(issue: RawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys":
      // Only here are the object's own keys at hand. `describe` makes a hint of them.
      return Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {}).join(" ");
    case "invalid_type":
      return issue.input === undefined ? "is required" : `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case "invalid_value": {
      const choices = hint(typeof issue.input === "string" ? issue.input : "", issue.values.map(String));
      return `${issue.input === undefined ? "is required" : "has an unknown value"}. ${choices}`;
    }
    case "too_small":
      if (issue.origin === "number") return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
      return issue.minimum === 1 ? "must not be empty" : undefined;
    case "invalid_format":
      return issue.format === "url" ? "must be a URL, such as https://example.com" : undefined;
    default:
      return undefined;
  }
}

function describe(issue: Issue): Problem[] {
  const { path } = issue;
  if (issue.code === "unrecognized_keys") {
    const known = issue.message.split(" ");
    return issue.keys.map((key) => ({ path: [...path, key], message: `is not a known key. ${hint(key, known)}` }));
  }
  // In `env: { A: b,c }`, the key without a value is the rest of a secret.
  if (issue.input === null && (path.at(-2) === "env" || path.at(-2) === "headers"))
    return [{ path, message: "has no value. Write NAME: value, with quotes around the value", hidesKey: true }];
  return [{ path, message: issue.input === null ? "has no value. Give it one, or remove it" : issue.message }];
}
