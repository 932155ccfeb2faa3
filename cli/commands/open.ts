import type { Command } from "commander";
import { call } from "../client.ts";
import { examples } from "../help.ts";
import { printAside, printResult, wantsJson } from "../output.ts";

export function openCommand(program: Command): void {
  program.commandsGroup("Operate:");
  program
    .command("open")
    .description("open the run page, with a link that logs one browser in")
    .argument("[run]", "go straight to this run")
    .option("--no-browser", "only print the link")
    .option("--revoke", "log every browser out, and void unused links")
    .addHelpText("after", examples("crewline open", "crewline open 3f2a9c1e --no-browser", "crewline open --revoke"))
    .action(async (run: string | undefined, options: { browser: boolean; revoke?: true }, command: Command) => {
      if (options.revoke)
        return printResult(command, await call("DELETE /api/logins"), ({ ended }) => `Sessions ended: ${ended}.`);
      const { path, expiresAt } = await call("POST /api/logins", { body: { run } });
      const url = (await import("../find-bot.ts")).findBot().url + path;
      await printResult(command, { url, expiresAt }, () => url);
      if (wantsJson(command)) return;
      printAside("This link works once, within five minutes.");
      if (options.browser && process.stdout.isTTY) await (await import("../browser.ts")).openBrowser(url);
    });
}
