import { stripVTControlCharacters, styleText } from "node:util";
import type { Command } from "commander";

type Style = Parameters<typeof styleText>[0];

/** Styles text, on a terminal only. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text, { validateStream: false }) : text;
}

/** Others' text, with nothing in it that moves the cursor, retitles the window or reorders what is shown. */
export function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/(?![\n\t])[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu, "");
}

/** Only styles get through, in case some text was not made `plain`. */
export function print(text: string): void {
  const parts = text.split(/(\p{Cc}\[[\d;]*m)/u);
  const kept = parts.map((part, index) =>
    index % 2 && part.startsWith("\x1b") ? part : part.replace(/(?![\n\t])\p{Cc}/gu, ""),
  );
  process.stdout.write(`${kept.join("")}\n`);
}

/** Progress and asides go to stderr, so that stdout holds only the result. */
export function printAside(text: string): void {
  process.stderr.write(`${paint("dim", plain(text), process.stderr)}\n`);
}

export function printJson(value: unknown): void {
  print(toJson(value, process.stdout.isTTY ? 2 : 0));
}

/** Resolves once all output is written, so that the process may exit. */
export async function printError(message: string, json: boolean): Promise<void> {
  const text = json ? toJson({ error: message }) : `${paint("red", "error:", process.stderr)} ${plain(message)}`;
  process.stderr.write(`${text}\n`);
  await flushOutput();
}

export async function flushOutput(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
}

/** On one line unless indented. `JSON.stringify` leaves in the 8-bit controls that some terminals obey. */
export function toJson(value: unknown, indent = 0): string {
  return JSON.stringify(value, null, indent).replace(
    /[\x7f-\x9f]/g,
    (char) => `\\u00${char.charCodeAt(0).toString(16)}`,
  );
}

/** Prints what a command gives: as it is with `--json`, else as `render` words it. */
export async function printResult<Result>(
  command: Command,
  result: Result,
  render: (result: Result) => string | Promise<string>,
): Promise<void> {
  if (wantsJson(command)) return printJson(result);
  const text = await render(result);
  if (text) print(text);
}

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals().json === true;
}
