import type { Command } from "commander";
import type { InboxItemView } from "../../core/protocol/automation-api.ts";
import { call } from "../client.ts";
import { formatAge, formatBody, formatTable, oneLine } from "../format.ts";
import { examples } from "../help.ts";
import { parseCount } from "../input.ts";
import { printResult } from "../output.ts";

export function inboxCommands(program: Command): void {
  program
    .command("inbox")
    .description("list what waits for people: mentions, questions, approvals, failures and work to review")
    .option("--person <name>", 'only one person\'s: a key under "people", or an id such as slack:U123')
    .option("-L, --limit <n>", "how many to list", parseCount)
    .addHelpText("after", examples("crewline inbox", "crewline inbox --person ada"))
    .action(async (query: { person?: string; limit?: number }, command: Command) =>
      printResult(command, await call("GET /api/inbox", { query }), formatItems),
    )
    .command("done")
    .description("take items out of the inbox")
    .argument("<id...>", "their numbers")
    .addHelpText("after", examples("crewline inbox done 4 7"))
    .action(async (ids: string[], _options: object, command: Command) =>
      printResult(command, await call("POST /api/inbox/settle", { body: { ids } }), (items) =>
        items.length > 0 ? `Done with ${items.map(({ id }) => id).join(", ")}.` : "None of those is in the inbox.",
      ),
    );
}

async function formatItems(items: InboxItemView[]): Promise<string> {
  if (items.length === 0) return "Nothing is waiting for anyone.";
  return formatTable(
    ["ID", "FOR", "KIND", "THREAD", "AGE", "TEXT"],
    items.map(({ id, person, kind, thread, at, text }) => [
      id,
      oneLine(person),
      kind,
      thread,
      formatAge(at),
      oneLine(formatBody(text)).slice(0, 120),
    ]),
  );
}
