import { Command, CommanderError } from "commander";
import { codeOf, messageOf, UserError } from "../core/errors.ts";
import { VERSION } from "../core/package.ts";
import { EXIT, exitCodeOf } from "./exit-codes.ts";
import { paint, printError, toJson } from "./output.ts";

export type CommandGroup = (program: Command) => void;

export function createProgram(groups: CommandGroup[]): Command {
  // Wrong arguments are reported before the options have been read.
  const json = process.argv.includes("--json");
  const program = new Command("crewline")
    .description("Coding agents as teammates in Slack, Discord, GitHub and Linear.")
    .version(VERSION)
    .option("--json", "print JSON, in the shapes that the HTTP API gives")
    .configureHelp({ showGlobalOptions: true, styleTitle: (title) => paint("bold", title) })
    .configureOutput({
      outputError: (text, write) => write(json ? `${toJson({ error: text.replace(/^error: /, "").trim() })}\n` : text),
    })
    .showHelpAfterError(!json && "Add --help for usage and examples.")
    .exitOverride();
  for (const register of groups) register(program);
  return program.commandsGroup("Help:").helpCommand(true);
}

/** Runs the command that the arguments name. A failure is printed, and ends the process. */
export async function runProgram(groups: CommandGroup[]): Promise<void> {
  const program = createProgram(groups);

  // A reader such as `head` may leave early.
  process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? EXIT.ok : EXIT.failed));

  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? EXIT.ok : EXIT.usage);
    const message = error instanceof UserError ? error.message : ((error as Error).stack ?? messageOf(error));
    await printError(message, program.opts().json);
    process.exit(exitCodeOf(error));
  }
}
