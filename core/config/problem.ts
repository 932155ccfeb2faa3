import { suggest } from "../suggest.ts";

export type KeyPath = PropertyKey[];

/** Something wrong at a key of the configuration. The message never holds an `env` value. */
export interface Problem {
  path: KeyPath;
  message: string;
  /** The last key of `path` may be a piece of a value, and is not shown. */
  hidesKey?: boolean;
}

const MAX_SHOWN = 50;
const MAX_LISTED = 30;

export function formatProblems(problems: Problem[], file: string, lineOf: (path: KeyPath) => number): string {
  const lines = problems
    .slice(0, MAX_SHOWN)
    .map((problem) => ({ ...problem, line: lineOf(problem.path) }))
    .sort((a, b) => a.line - b.line)
    .map(({ line, path, message, hidesKey }) => {
      const sentence = /[.?…]$/.test(message) ? message : `${message}.`;
      return `${file}:${line}: ${formatPath(hidesKey ? path.with(-1, "…") : path) || "The file"} ${sentence}`;
    });
  if (problems.length > MAX_SHOWN) lines.push(`${problems.length - MAX_SHOWN} more problems are not shown.`);
  return lines.join("\n");
}

/** The likely meaning of a wrong word, or else the choices. */
export function hint(word: string, choices: string[]): string {
  const close = suggest(word.slice(0, 100), choices);
  if (close) return `Did you mean "${close}"?`;
  if (choices.length === 0) return "None is defined.";
  return `Choose from ${choices.slice(0, MAX_LISTED).join(", ")}${choices.length > MAX_LISTED ? ", …" : "."}`;
}

/** Such as `agents.coder.skills[0]`. A key such as `TOKEN=abc` is cut where the value would start. */
function formatPath(path: KeyPath): string {
  const steps = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key).replace(/[=:].+/s, "…")}`));
  return steps.join("").replace(/^\./, "");
}
