import type { Command } from "commander";
import { examples } from "../help.ts";
import type { ServeMode } from "../serve.ts";

export function serveCommands(program: Command): void {
  const serve =
    (mode: ServeMode) =>
    async ({ chat = false }: { chat?: boolean }): Promise<void> =>
      (await import("../serve.ts")).serve(mode, { json: program.opts().json === true, chat });

  program.commandsGroup("Serve:");
  program
    .command("start")
    .description("run the bot and a daemon together, writing a starter crew if there is no configuration")
    .option("--no-chat", "show logs on a terminal, in place of the chat prompt")
    .addHelpText("after", examples("crewline start", "CREWLINE_PORT=8080 crewline start"))
    .action(serve("start"));
  program
    .command("bot")
    .description("run the bot alone: connectors, queue and API")
    .addHelpText("after", examples("DATABASE_URL=postgres://db.internal/crewline CREWLINE_HOST=0.0.0.0 crewline bot"))
    .action(serve("bot"));
  program
    .command("daemon")
    .description("run agents on this host for a bot")
    .addHelpText("after", examples("CREWLINE_URL=https://crew.example.com CREWLINE_DAEMON_TOKEN=… crewline daemon"))
    .action(serve("daemon"));
}
