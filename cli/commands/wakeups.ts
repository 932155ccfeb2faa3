import { type Command, Option } from "commander";
import { type AutomationRoutes, WAKEUP_EVENTS, type WakeupView } from "../../core/protocol/automation-api.ts";
import { call } from "../client.ts";
import { formatTable, oneLine } from "../format.ts";
import { examples } from "../help.ts";
import { parseChoice, readText } from "../input.ts";
import { printResult } from "../output.ts";

type AddOptions = Omit<AutomationRoutes["POST /api/wakeups"]["takes"], "note">;

export function wakeupCommands(program: Command): void {
  const wakeup = program
    .command("wakeup")
    .description("have an agent woken later, at a time or by an event")
    .addHelpText("after", examples('crewline wakeup add --in 30m "Look at the deploy"', "crewline wakeup list"));
  wakeup
    .command("add")
    .description("set a wakeup; it fires once")
    .argument("<note...>", "what to do then; - reads it from stdin")
    .option("--in <duration>", "after this long, such as 20m or 2d")
    .option("--at <time>", "at this time, with its zone, such as 2030-01-31T09:00+01:00")
    .addOption(new Option("--on <event>", "at this event").choices(WAKEUP_EVENTS).argParser(parseChoice(WAKEUP_EVENTS)))
    .option("--of <ref>", "the issue or pull request of the event; by default the thread, or its pull request")
    .option("-t, --thread <ref>", "where to wake it; inside a run, its own thread")
    .option("-a, --agent <name>", "whom to wake; by default the assignee, or else the default agent")
    .addHelpText(
      "after",
      examples(
        'crewline wakeup add --in 30m "See whether the deploy is healthy"',
        'crewline wakeup add --on pr_merged "Write the release note"',
      ),
    )
    .action(async (words: string[], options: AddOptions, command: Command) => {
      const set = await call("POST /api/wakeups", { body: { ...options, note: await readText(words.join(" ")) } });
      await printResult(command, set, () => `Wakeup ${set.id} wakes ${set.agent} ${when(set)}.`);
    });
  wakeup
    .command("list")
    .description("list the wakeups that wait")
    .option("-t, --thread <ref>", "only this thread's; inside a run, its own")
    .addHelpText("after", examples("crewline wakeup list"))
    .action(async (query: { thread?: string }, command: Command) =>
      printResult(command, await call("GET /api/wakeups", { query }), formatWakeups),
    );
  wakeup
    .command("cancel")
    .description("cancel a wakeup")
    .argument("<id>", "its number")
    .addHelpText("after", examples("crewline wakeup cancel 12"))
    .action(async (of: string, _options: object, command: Command) =>
      printResult(command, await call("POST /api/wakeups/:id/cancel", { of }), ({ id }) => `Cancelled wakeup ${id}.`),
    );
}

async function formatWakeups(wakeups: WakeupView[]): Promise<string> {
  if (wakeups.length === 0) return "No wakeup is waiting.";
  return formatTable(
    ["ID", "THREAD", "AGENT", "WHEN", "NOTE"],
    wakeups.map((wakeup) => [wakeup.id, wakeup.thread, wakeup.agent, when(wakeup), oneLine(wakeup.note)]),
  );
}

function when({ at, on, of }: WakeupView): string {
  return at ? `at ${at.replace(/\.\d+/, "")}` : `on ${on} of ${of}`;
}
