import { basename } from "node:path";
import { type Command, parse, type Word, type WordPart } from "unbash";

const SHELL = /^(ba|da|z|k|a|c|tc|fi)?sh$/;
/** Programs that run the command in their arguments. */
const WRAPPER = /^(env|sudo|doas|exec|command|builtin|nohup|nice|time|timeout|xargs|setsid|stdbuf|busybox|watch)$/;
/** Stands for a word that is known only when the command runs. */
export const UNKNOWN = undefined;
/** Nested code is read once more at each level, and this bounds the characters read in all. */
const MOST_READING = 512 * 1024;
const LEAST_PER_READ = 200;

/** A program and its arguments, without quoting. */
export type Words = (string | typeof UNKNOWN)[];

/** Counts characters as read, and throws when there have been too many. */
type Tally = (characters: number) => void;

/**
 * Every command in a script, also in substitutions, behind wrappers and in the text given to another shell.
 * Code that cannot be read beforehand counts as a command whose name is unknown.
 */
export function commandsIn(script: string): Words[] {
  let left = MOST_READING;
  try {
    return readScript(script, (characters) => {
      left -= Math.max(characters, LEAST_PER_READ);
      if (left < 0) throw new RangeError("The script is too long or too deeply nested.");
    });
  } catch {
    return [[UNKNOWN]];
  }
}

function readScript(script: string, tally: Tally): Words[] {
  const found: Words[] = [];
  tally(script.length * (1 + nestingOf(script)));
  // The tree computes its parts lazily, and serialising is what visits them all.
  JSON.stringify(parse(script), (key, node) => {
    if (key === "errors" && node?.length > 0) found.push([UNKNOWN]);
    if (node?.type !== "Command" || !node.name) return node;
    const { name, suffix } = node as Command & { name: Word };
    const words = [name, ...suffix.filter((part) => part.type === "Word")];
    found.push(...unwrap(words.map(literal), tally));
    return node;
  });
  return found;
}

/** Roughly how deep its substitutions go, which is needed before the parser is let loose on it. */
function nestingOf(script: string): number {
  let [depth, deepest] = [0, 0];
  for (const [mark] of script.matchAll(/[$<>]\(|\)/g)) {
    depth = Math.max(0, depth + (mark === ")" ? -1 : 1));
    deepest = Math.max(deepest, depth);
  }
  return deepest;
}

function unwrap(words: Words, tally: Tally): Words[] {
  const [name, ...args] = words;
  if (!WRAPPER.test(basename(name ?? ""))) return innerCommands(words, tally);
  // Where the wrapper's own arguments end differs from one to the next: any up to the first plain word may be the program.
  const plain = args.findIndex(
    (arg = "-", index) => !/^-|^\d|=/.test(arg) && !WRAPPER.test(basename(arg)) && !args[index - 1]?.startsWith("-"),
  );
  const candidates = plain < 0 ? args : args.slice(0, plain + 1);
  tally(candidates.length * args.join().length);
  return candidates.flatMap((_arg, index) => innerCommands(args.slice(index), tally));
}

function innerCommands(words: Words, tally: Tally): Words[] {
  const [name, ...args] = words;
  const program = basename(name ?? "");
  const readCode = (code: Words): Words[] =>
    code.includes(UNKNOWN) ? [[UNKNOWN]] : [words, ...readScript(code.join(" "), tally)];
  if (program === "eval") return readCode(args);
  if (!SHELL.test(program) && program !== "source" && program !== ".") return [words];
  const operands = args.filter((arg, index) => !/^[-+]/.test(arg ?? "") && !/^[-+]\w*o$/i.test(args[index - 1] ?? ""));
  if (args.some((arg) => /^-[a-z]*c[a-z]*$/.test(arg ?? ""))) return readCode([operands[0]]);
  const [file] = operands;
  const readsInput = file === UNKNOWN || /^\/(dev|proc)\//.test(file) || args.includes("-s");
  return readsInput ? [[UNKNOWN]] : [words];
}

/** `NAME=$value` keeps its name: as an argument of `env`, it is no program. */
function literal({ value, parts = [] }: Word): string | typeof UNKNOWN {
  return parts.every(isLiteral) ? value : /^\w+=/.exec(value)?.[0];
}

function isLiteral(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(isLiteral);
  return part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted";
}
