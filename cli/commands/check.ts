import type { Command } from "commander";
import { examples } from "../help.ts";
import { printResult } from "../output.ts";

export function checkCommand(program: Command): void {
  program.commandsGroup("Set up and operate:");
  program
    .command("check")
    .description("check the configuration, its skills and the settings, without starting anything")
    .argument("[file]", "the configuration (default: CREWLINE_CONFIG, or crewline.yaml)")
    .addHelpText("after", examples("crewline check", "crewline check staging.yaml --json"))
    .action(async (file: string | undefined, _options: object, command: Command) => {
      const { checkWorkspace, formatChecked } = await import("../check.ts");
      await printResult(command, await checkWorkspace(file), formatChecked);
    });
}
