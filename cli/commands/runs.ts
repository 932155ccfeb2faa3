import type { Command } from "commander";
import { isFinal } from "../../core/words.ts";
import { call, type Gives } from "../client.ts";
import { EXIT } from "../exit-codes.ts";
import { examples } from "../help.ts";
import { parseCount } from "../input.ts";
import { print, printAside, printJson, printResult, toJson, wantsJson } from "../output.ts";
import { printRouted } from "../routed.ts";
import { createTranscript, formatRunSummary, formatRuns } from "../run-text.ts";

type Events = Gives<"GET /api/runs/:id/events">;

const RUN_HELP = "the run's id, or the start of it";

export function runCommands(program: Command): void {
  program.commandsGroup("Runs:");
  program
    .command("runs")
    .description("list runs, newest first, with why each waits or failed")
    .option("-t, --thread <ref>", "only this thread's runs")
    .option("-L, --limit <n>", "how many to list", parseCount, 30)
    .addHelpText("after", examples("crewline runs", "crewline runs --thread linear:ENG-42 --json"))
    .action(async (query: { thread?: string; limit: number }, command: Command) =>
      printResult(command, await call("GET /api/runs", { query }), formatRuns),
    );
  program
    .command("logs")
    .description("print a run's transcript")
    .argument("<run>", RUN_HELP)
    .option("-f, --follow", "keep printing until the run ends; fail unless it completes")
    .addHelpText("after", examples("crewline logs 3f2a9c1e", "crewline logs -f 3f2a"))
    .action(logs);
  program
    .command("cancel")
    .description("cancel a run")
    .argument("<run>", RUN_HELP)
    .addHelpText("after", examples("crewline cancel 3f2a9c1e"))
    .action(async (id: string, _options: object, command: Command) =>
      printResult(command, await call("POST /api/runs/:id/cancel", { of: id }), formatRunSummary),
    );
  program
    .command("rerun")
    .description("repeat a run in a fresh session and workdir")
    .argument("<run>", RUN_HELP)
    .addHelpText("after", examples("crewline rerun 3f2a9c1e"))
    .action(async (id: string, _options: object, command: Command) =>
      printRouted(command, await call("POST /api/runs/:id/rerun", { of: id })),
    );
}

async function logs(prefix: string, { follow = false }: { follow?: boolean }, command: Command): Promise<void> {
  const { id, waiting } = await call("GET /api/runs/:id", { of: prefix });
  const json = wantsJson(command);
  const transcript = createTranscript();
  const all: Events["events"] = [];
  if (follow && waiting && !json) printAside(waiting);
  for await (const event of readEvents(id, follow)) {
    if (!json) process.stdout.write(transcript.write(event));
    else if (follow) print(toJson(event));
    else all.push(event);
  }
  process.stdout.write(transcript.end());
  const run = await call("GET /api/runs/:id", { of: id });
  if (!json) printAside(formatRunSummary(run));
  else if (!follow) printJson({ state: run.state, events: all } satisfies Events);
  if (follow && run.state !== "completed") process.exitCode = EXIT.failed;
}

async function* readEvents(id: string, follow: boolean): AsyncGenerator<Events["events"][number]> {
  const { patiently } = await import("../follow.ts");
  for (let after = 0; ; ) {
    const query = { after, wait: follow ? 1 : undefined };
    const { state, events } = await patiently(() => call("GET /api/runs/:id/events", { of: id, query }));
    yield* events;
    if (events.length === 0 && (!follow || isFinal(state))) return;
    after = events.at(-1)?.seq ?? after;
  }
}
