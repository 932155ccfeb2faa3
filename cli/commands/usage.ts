import { type Command, Option } from "commander";
import { USAGE_GROUPS, type UsageGroup, type UsageView } from "../../core/protocol/usage-api.ts";
import { call } from "../client.ts";
import { formatCost, formatTable, oneLine } from "../format.ts";
import { examples } from "../help.ts";
import { parseChoice, parseCount } from "../input.ts";
import { printResult } from "../output.ts";

export function usageCommands(program: Command): void {
  program
    .command("usage")
    .description("show tokens and cost")
    .addOption(
      new Option("--by <group>", "what to add up by")
        .choices(USAGE_GROUPS)
        .argParser(parseChoice(USAGE_GROUPS))
        .default("agent"),
    )
    .option("--days <count>", "how many UTC days to cover, today included", parseCount, 30)
    .addHelpText("after", examples("crewline usage", "crewline usage --by person --days 7"))
    .action(async ({ by, days }: { by: UsageGroup; days: number }, command: Command) =>
      printResult(command, await call("GET /api/usage", { query: { by, days } }), (rows) => formatUsage(by, rows)),
    );
  program
    .command("pause")
    .description("start no more runs; those in progress finish, and mentions still queue")
    .addHelpText("after", examples("crewline pause"))
    .action(async (_options: object, command: Command) =>
      printResult(command, await call("POST /api/pause"), () => "Paused. No run starts until `crewline resume`."),
    );
  program
    .command("resume")
    .description("start runs again after a pause")
    .addHelpText("after", examples("crewline resume"))
    .action(async (_options: object, command: Command) =>
      printResult(command, await call("POST /api/resume"), () => "Resumed."),
    );
}

async function formatUsage(by: UsageGroup, rows: UsageView[]): Promise<string> {
  if (rows.length === 0) return "No run has started in that time.";
  return formatTable(
    [by.toUpperCase(), "RUNS", "INPUT", "OUTPUT", "CACHED", "COST"],
    rows.map(({ name, runs, input, output, cacheRead, cacheWrite, costUsd }) => [
      oneLine(name) || "(none)",
      ...[runs, input, output, cacheRead + cacheWrite].map((count) => count.toLocaleString("en-US")),
      costUsd === undefined ? "" : formatCost(costUsd),
    ]),
  );
}
