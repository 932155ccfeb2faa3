import { type Logger, pino } from "pino";
import { build as prettyStream } from "pino-pretty";
import type { Redactor } from "./redaction.ts";

export type { Logger };

const MAX_UNWRITTEN_BYTES = 2 ** 24;

/** Logs to stderr: readable lines on a terminal, JSON lines elsewhere. */
export function createLogger(level: string, redactor: Redactor): Logger {
  const stream = process.stderr.isTTY
    ? prettyStream({ destination: 2, sync: true, singleLine: true })
    : pino.destination({ dest: 2, sync: true, maxLength: MAX_UNWRITTEN_BYTES });
  // A log on a full disk must not end the process.
  stream.on("error", () => {});
  return pino({ level, base: null, hooks: { streamWrite: (line) => withoutControls(redactor.redact(line)) } }, stream);
}

/** JSON escapes most controls, but whatever shows a line to a person decodes them again. */
export function withoutControls(line: string): string {
  return line.replace(/\\\\|\\(?:u00[01][\da-f]|[rbf])|[\x7f-\x9f]/g, (found) => (found === "\\\\" ? found : "\uFFFD"));
}
