import type { Command } from "commander";
import { examples } from "../help.ts";
import { printResult } from "../output.ts";
import { withProgress } from "../progress.ts";

export function databaseCommands(program: Command): void {
  const db = program
    .command("db")
    .description("back up the workspace, or move it to another database")
    .addHelpText("after", examples("crewline db export crew.jsonl.gz", "crewline db import crew.jsonl.gz"));
  db.command("export")
    .description("write the whole workspace to a new file; stop Crewline first if its database is the embedded one")
    .argument("<file>", "where to write it")
    .addHelpText("after", examples("crewline db export crew.jsonl.gz"))
    .action(async (file: string, _options: object, command: Command) => {
      const rows = await withProgress("Exporting", (await import("../move-workspace.ts")).exportTo(file));
      await printResult(command, { file, rows }, () => `Exported ${rows} rows to ${file}.`);
    });
  db.command("import")
    .description("fill an empty database from an export")
    .argument("<file>", "what `crewline db export` wrote")
    .addHelpText("after", examples("DATABASE_URL=postgres://db.internal/crewline crewline db import crew.jsonl.gz"))
    .action(async (file: string, _options: object, command: Command) => {
      const rows = await withProgress("Importing", (await import("../move-workspace.ts")).importFrom(file));
      await printResult(command, { file, rows }, () => `Imported ${rows} rows from ${file}.`);
    });
}
