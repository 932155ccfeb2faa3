import type { Command } from "commander";
import type { NoteView } from "../../core/protocol/usage-api.ts";
import { call } from "../client.ts";
import { formatTable, oneLine, shortId } from "../format.ts";
import { examples } from "../help.ts";
import { readText } from "../input.ts";
import { printResult } from "../output.ts";

export function memoryCommands(program: Command): void {
  const memory = program
    .command("memory")
    .description("list, search and delete the notes that agents keep")
    .addHelpText("after", examples("crewline memory search flaky tests"));
  memory
    .command("list", { isDefault: true })
    .alias("search")
    .description("list notes, or those that match some words")
    .argument("[words...]", "what to search for")
    .option("--agent <name>", "only this agent's")
    .option("--project <name>", "only this project's")
    .addHelpText("after", examples("crewline memory list --agent coder", "crewline memory search flaky tests"))
    .action(async (words: string[], filter: { agent?: string; project?: string }, command: Command) => {
      const query = { ...filter, search: words.join(" ") || undefined };
      await printResult(command, await call("GET /api/memory", { query }), formatNotes);
    });
  memory
    .command("add")
    .description("inside a run, save a short note for this agent's later runs in this project")
    .argument("<text...>", "the note; - reads it from stdin")
    .addHelpText("after", examples('crewline memory add "The tests need TZ=UTC."'))
    .action(async (words: string[], _options: object, command: Command) => {
      const note = await call("POST /api/memory", { body: { text: await readText(words.join(" ")) } });
      await printResult(command, note, ({ id }) => `Saved note ${id}.`);
    });
  memory
    .command("delete")
    .description("delete a note")
    .argument("<id>", "the note's number")
    .addHelpText("after", examples("crewline memory delete 12"))
    .action(async (id: string, _options: object, command: Command) =>
      printResult(command, await call("DELETE /api/memory/:id", { of: id }), (note) => `Deleted note ${note.id}.`),
    );
}

async function formatNotes(notes: NoteView[]): Promise<string> {
  if (notes.length === 0) return "No notes.";
  return formatTable(
    ["ID", "AGENT", "PROJECT", "RUN", "NOTE"],
    notes.map(({ id, agent, project, run, text }) => [id, agent, oneLine(project), shortId(run), oneLine(text)]),
  );
}
