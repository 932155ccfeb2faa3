import { UserError } from "./errors.ts";

const MAX_VALUES = 20_000;

/** Parsed, a body of many small values takes over twenty times its size, so they are counted first. */
export function parseJsonBody(text: string): unknown {
  let values = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (character === "\\") at++;
    else if (!inString && (character === "," || character === "[" || character === "{") && ++values > MAX_VALUES)
      throw new UserError(`The request holds over ${MAX_VALUES} values.`, { status: 413 });
  }
  try {
    return JSON.parse(text);
  } catch {
    throw new UserError("The request's body must be JSON.");
  }
}
