import { commandsIn, UNKNOWN, type Words } from "./shell-commands.ts";

/** Names that mean the same tool on every provider, each with the providers' own. */
const KINDS = {
  shell: ["shell", "bash", "powershell"],
  edit: ["edit", "write", "multiedit", "notebookedit", "apply_patch"],
};

/** Why this use of a tool needs approval under an agent's `approvals`, if it does. In doubt, it does. */
export function approvalReason(rules: string[], tool: string, input: string): string | undefined {
  const names = namesOf(tool);
  const byTool = rules.find((rule) => matchesTool(rule.toLowerCase(), names));
  if (byTool) return listed(byTool);
  const commandRules = rules.filter((rule) => !/^mcp__/i.test(rule) && !namesOf(rule).includes("edit"));
  if (!names.includes("shell") || commandRules.length === 0) return undefined;

  const commands = commandsIn(input);
  const words = wordsIn([input, ...commands.flat()]);
  const byWords = commandRules.find((rule) => [...wordsIn([rule])].every((wanted) => hasWord(words, wanted)));
  if (byWords) return listed(byWords);
  const mayBe = commandRules.find((rule) => commands.some((command) => mayTurnInto(command, rule)));
  return mayBe && `what it runs cannot be told beforehand, and ${listed(mayBe)}`;
}

function listed(rule: string): string {
  return `\`${rule}\` needs approval`;
}

function namesOf(tool: string): string[] {
  const name = tool.toLowerCase();
  return [name, ...(Object.values(KINDS).find((names) => names.includes(name)) ?? [])];
}

function matchesTool(rule: string, names: string[]): boolean {
  if (names.some((name) => matches(rule, name))) return true;
  if (!rule.startsWith("mcp__")) return false;
  const [name = ""] = names;
  // A server's name alone stands for all its tools.
  if (name.startsWith("mcp__")) return matches(`${rule}__*`, name);
  // An ACP agent joins the server's name and the tool's as it likes.
  const parts = rule.split(/__|\*/).slice(1);
  return names.length === 1 && /[\W_]/.test(name) && parts.every((part) => name.includes(part));
}

/**
 * Every word, wherever it stands and however it is quoted, so that no way of nesting a command hides it.
 * A path gives its parts, `--a=b` its two halves and `-rf` its letters.
 */
function wordsIn(texts: Words): Set<string> {
  const words = texts.flatMap((text = "") =>
    text
      .toLowerCase()
      .replace(/\\\n|["'\\]/g, "")
      .split(/[\s;&|()<>`$={}[\],/!:]+/),
  );
  const letters = (word: string): string[] => [...word.slice(1)].map((letter) => `-${letter}`);
  return new Set(words.filter(Boolean).flatMap((word) => (/^-[a-z]+$/.test(word) ? letters(word) : word)));
}

function hasWord(words: Set<string>, wanted: string): boolean {
  return words.has(wanted) || (wanted.includes("*") && [...words].some((word) => matches(wanted, word)));
}

/** Whether the program, or the subcommand of a listed program, is known only when it runs. */
function mayTurnInto([name, ...args]: Words, rule: string): boolean {
  if (name === UNKNOWN) return true;
  const [program = "", ...rest] = rule.split(" ");
  if (rest.length === 0 || ![...wordsIn([program])].every((wanted) => hasWord(wordsIn([name]), wanted))) return false;
  // The word after an option may be its value rather than the subcommand.
  const settled = args.findIndex((arg, index) => arg && ![arg, args[index - 1]].some((word) => word?.startsWith("-")));
  return args.slice(0, settled < 0 ? undefined : settled).includes(UNKNOWN);
}

/** `*` stands for any text. */
function matches(pattern: string, text: string): boolean {
  const parts = pattern.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, "s").test(text);
}
