import { basename } from "node:path";
import { type Command, parse, type Word, type WordPart } from "unbash";

const SHELL = /^(ba|da|z|k|a|c|tc|fi)?sh$/;
/** Programs that run the command in their arguments. */
const WRAPPER = /^(env|sudo|doas|exec|command|builtin|nohup|nice|time|timeout|xargs|setsid|stdbuf|busybox|watch)$/;
/** Stands for a word that is known only when the command runs. */
export const UNKNOWN = undefined;
/** Past these, reading on could take long, and the command counts as unknown. */
const MOST_SCRIPTS = 32;
const MOST_WRAPPER_WORDS = 32;

/** A program and its arguments, without quoting. */
export type Words = (string | typeof UNKNOWN)[];

interface Tally {
  scripts: number;
}

/**
 * Every command in a script, also in substitutions, behind wrappers and in the text given to another shell.
 * Code that cannot be read beforehand counts as a command whose name is unknown.
 */
export function commandsIn(script: string, read: Tally = { scripts: 0 }): Words[] {
  if (++read.scripts > MOST_SCRIPTS) return [[UNKNOWN]];
  const found: Words[] = [];
  // The tree computes its parts lazily, and serialising is what visits them all.
  JSON.stringify(parse(script), (key, node) => {
    if (key === "errors" && node?.length > 0) found.push([UNKNOWN]);
    if (node?.type !== "Command" || !node.name) return node;
    const { name, suffix } = node as Command & { name: Word };
    const words = [name, ...suffix.filter((part) => part.type === "Word")];
    found.push(...unwrap(words.map(literal), read));
    return node;
  });
  return found;
}

function unwrap(words: Words, read: Tally): Words[] {
  const [name, ...args] = words;
  if (!WRAPPER.test(basename(name ?? ""))) return innerCommands(words, read);
  // Where the wrapper's own arguments end differs from one to the next: any up to the first plain word may be the program.
  const plain = args.findIndex(
    (arg = "-", index) => !/^-|^\d|=/.test(arg) && !WRAPPER.test(basename(arg)) && !args[index - 1]?.startsWith("-"),
  );
  const candidates = plain < 0 ? args : args.slice(0, plain + 1);
  if (candidates.length > MOST_WRAPPER_WORDS) return [[UNKNOWN]];
  return candidates.flatMap((_arg, index) => innerCommands(args.slice(index), read));
}

function innerCommands(words: Words, read: Tally): Words[] {
  const [name, ...args] = words;
  const program = basename(name ?? "");
  const readCode = (code: Words): Words[] =>
    code.includes(UNKNOWN) ? [[UNKNOWN]] : [words, ...commandsIn(code.join(" "), read)];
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
