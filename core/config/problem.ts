import { suggest } from "../suggest.ts";

export type KeyPath = PropertyKey[];

/** Something wrong at a key of the configuration. The message never holds an `env` value. */
export interface Problem {
  path: KeyPath;
  message: string;
}

const MAX_LISTED = 30;

/** The likely meaning of a wrong word, or else the choices. */
export function hint(word: string, choices: string[]): string {
  const close = suggest(word.slice(0, 100), choices);
  if (close) return `Did you mean "${close}"?`;
  if (choices.length === 0) return "None is defined.";
  return `Choose from ${choices.slice(0, MAX_LISTED).join(", ")}${choices.length > MAX_LISTED ? ", …" : "."}`;
}

/** Such as `agents.coder.skills[0]`. A key such as `TOKEN=abc` is cut where the value would start. */
export function formatPath(path: KeyPath): string {
  const steps = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key).replace(/[=:].+/s, "…")}`));
  return steps.join("").replace(/^\./, "");
}
