import { InvalidArgumentError, Option } from "commander";
import { UserError } from "../core/errors.ts";
import { PRIORITIES, THREAD_STATES } from "../core/words.ts";
import { INSIDE_RUN } from "./client.ts";

/** Where `send` and `chat` speak unless told otherwise. */
export const DEFAULT_THREAD = "local:main";

const MAX_STDIN_BYTES = 16 * 2 ** 20;

/** The text itself or, for `-`, all of stdin. */
export async function readText(text: string): Promise<string> {
  if (text !== "-") return text;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > MAX_STDIN_BYTES) throw new UserError("Stdin holds more than 16 MiB. Send less.");
    chunks.push(chunk);
  }
  const { decodeText } = await import("../core/text-file.ts");
  return decodeText(Buffer.concat(chunks)).trimEnd();
}

/** The thread that was named or, inside a run, the run's own. */
export function threadOrCurrent(ref: string | undefined): string {
  if (ref?.trim()) return ref;
  if (INSIDE_RUN) return "current";
  throw new UserError(`Name the thread, such as ${DEFAULT_THREAD} or github:acme/shop#12.`);
}

export function priorityOption(): Option {
  return choiceOption("-p, --priority <priority>", "its place in the queue", PRIORITIES);
}

export function stateOption(description: string): Option {
  return choiceOption("-s, --state <state>", description, THREAD_STATES);
}

/** Also takes `In Progress` for `in_progress`. */
export function parseChoice(choices: readonly string[]): (text: string) => string {
  return (text) => {
    const choice = text.trim().toLowerCase().replace(/[ -]/g, "_");
    if (!choices.includes(choice)) throw new InvalidArgumentError(`Choose from ${choices.join(", ")}.`);
    return choice;
  };
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text.trim())) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return Number(text);
}

/** For an option that may be repeated, or given a list with commas. */
export function parseList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").flatMap((item) => item.trim() || [])];
}

function choiceOption(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).argParser(parseChoice(choices));
}
