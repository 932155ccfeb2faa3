import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { expect, test } from "vitest";
import { COMMAND_GROUPS } from "../../cli/commands/list.ts";
import { createProgram } from "../../cli/program.ts";
import { PACKAGE_ROOT } from "../../core/package.ts";

const withDescendants = (command: Command): Command[] => [
  command,
  ...command
    .createHelp()
    .visibleCommands(command)
    .filter((child) => child.name() !== "help")
    .flatMap(withDescendants),
];
const nameOf = (command: Command): string =>
  command.parent ? `${nameOf(command.parent)} ${command.name()}` : "crewline";
const commands = withDescendants(createProgram(COMMAND_GROUPS));

test("every command's help ends in examples of it", () => {
  const without = commands.filter((command) => {
    const help: string[] = [];
    command.configureOutput({ writeOut: (text) => void help.push(text) }).outputHelp();
    return !help.join("").split("Examples:")[1]?.includes(nameOf(command));
  });
  expect(without.map(nameOf)).toEqual([]);
});

test("docs/cli.md has every command, with all of its options", () => {
  const page = readFileSync(join(PACKAGE_ROOT, "docs/cli.md"), "utf8");
  const missing = commands.flatMap((command) => {
    if (command.commands.length > 0 && command.options.length === 0) return [];
    const name = nameOf(command).replace("crewline ", "");
    const rows = page.split("\n").filter((line) => new RegExp(`^\\|.*\`${name}[ \`]`).test(line));
    if (!command.parent) return [];
    if (rows.length === 0) return [name];
    return command.options.flatMap(({ long }) => (rows.some((row) => row.includes(long!)) ? [] : `${name} ${long}`));
  });
  expect(missing).toEqual([]);
});
