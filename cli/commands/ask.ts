import type { Command } from "commander";
import { call } from "../client.ts";
import { examples } from "../help.ts";
import { readText } from "../input.ts";
import { printResult } from "../output.ts";

export function askCommand(program: Command): void {
  program
    .command("ask")
    .description("end this turn with a question to a person; the answer starts the next")
    .argument("<question...>", "the question, in Markdown; - reads it from stdin")
    .addHelpText("after", examples('crewline ask "Should the old API stay? Two clients still call it."'))
    .action(async (words: string[], _options: object, command: Command) => {
      const asked = await call("POST /run/ask", { body: { question: await readText(words.join(" ")) } });
      await printResult(command, asked, () => "Your turn ends here, with this question. The answer will wake you.");
    });
}
