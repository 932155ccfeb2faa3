import { RunFailure } from "./provider.ts";

const MAX_LINE_LENGTH = 64 * 2 ** 20;

/**
 * Turns chunks of output into one message per line. Other lines, such as banners, go to `onText`.
 * `node:readline` would hold a line of any length, and also breaks lines at U+2028, which JSON strings may contain.
 */
export function jsonLines(
  onMessage: (message: object) => void,
  onText?: (line: string) => void,
): (chunk: string) => void {
  let line = "";
  return (chunk) => {
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) {
        const [whole, message] = [line, parseObject(line)];
        line = "";
        if (message) onMessage(message);
        else onText?.(whole);
      }
      line += piece;
      if (line.length > MAX_LINE_LENGTH) {
        line = "";
        throw new RunFailure({
          kind: "error",
          message: "The agent's CLI printed a line of over 64 MiB and was stopped.",
        });
      }
    }
  };
}

/** An indented line is part of something larger. */
export function parseObject(line: string): object | undefined {
  const text = line.replace(/^\uFEFF/, "");
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
