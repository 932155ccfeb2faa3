import { Argument, type Command } from "commander";
import { print } from "../output.ts";

/** The starter crew runs this, so that its configuration needs no path into the package. */
export function demoAgentCommand(program: Command): void {
  program
    .command("demo-agent", { hidden: true })
    .description("act as one of the starter crew's scripts: the prompt on stdin, the reply on stdout")
    .addArgument(new Argument("<name>").choices(["lead", "files", "history"]))
    .argument("[directory]", "the directory to report on", ".")
    .action(async (name: "lead" | "files" | "history", directory: string) => {
      const { text } = await import("node:stream/consumers");
      const scripts = await import("../first-run/scripts.ts");
      const prompt = await text(process.stdin);
      print(name === "lead" ? scripts.lead(prompt) : await scripts[name](directory));
    });
}
