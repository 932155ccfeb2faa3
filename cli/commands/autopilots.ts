import type { Command } from "commander";
import type { AutopilotView, FiringView } from "../../core/protocol/automation-api.ts";
import { call } from "../client.ts";
import { formatState, formatTable, oneLine, shortId } from "../format.ts";
import { examples } from "../help.ts";
import { parseCount } from "../input.ts";
import { printResult } from "../output.ts";

export function autopilotCommands(program: Command): void {
  program.commandsGroup("Work that starts itself:");
  const autopilot = program
    .command("autopilot")
    .description("list, run, pause and resume autopilots")
    .addHelpText("after", examples("crewline autopilot list", "crewline autopilot run triage --wait"));
  const about = (name: string, description: string): Command =>
    autopilot
      .command(name)
      .description(description)
      .argument("<name>", "the autopilot")
      .addHelpText("after", examples(`crewline autopilot ${name} triage`));
  autopilot
    .command("list")
    .description("list the autopilots, with their last and next firings")
    .addHelpText("after", examples("crewline autopilot list"))
    .action(async (_options: object, command: Command) =>
      printResult(command, await call("GET /api/autopilots"), formatAutopilots),
    );
  about("run", "fire one now, even if it is paused")
    .option("-w, --wait", "print its report; fail unless it completes")
    .action(run);
  about("history", "list its firings, newest first")
    .option("-L, --limit <n>", "how many to list", parseCount)
    .action(async (of: string, query: { limit?: number }, command: Command) =>
      printResult(command, await call("GET /api/autopilots/:name/firings", { of, query }), formatFirings),
    );
  about("pause", "stop its schedule and webhook").action(async (of: string, _options: object, command: Command) =>
    printResult(command, await call("POST /api/autopilots/:name/pause", { of }), ({ name }) => `Paused ${name}.`),
  );
  about("resume", "start them again").action(async (of: string, _options: object, command: Command) =>
    printResult(
      command,
      await call("POST /api/autopilots/:name/resume", { of }),
      (view) => `Resumed ${view.name}.${view.cron ? ` It fires next at ${nextOf(view)}.` : ""}`,
    ),
  );
}

async function run(of: string, { wait }: { wait?: boolean }, command: Command): Promise<void> {
  const firing = await call("POST /api/autopilots/:name/run", { of });
  if (wait) {
    const { followFiring, formatFiring } = await import("../follow-firing.ts");
    return printResult(command, await followFiring(firing), formatFiring);
  }
  await printResult(command, firing, ({ autopilot: name, state, reason }) =>
    state === "skipped"
      ? `Skipped ${name}. ${reason}`
      : `Fired ${name}. \`crewline autopilot history ${name}\` shows how it goes.`,
  );
}

async function formatAutopilots(autopilots: AutopilotView[]): Promise<string> {
  if (autopilots.length === 0) return 'There are no autopilots. Add one under "autopilots" in the configuration.';
  return formatTable(
    ["AUTOPILOT", "AGENT", "TRIGGERS", "REPORTS TO", "LAST", "NEXT"],
    autopilots.map((view) => [
      view.name,
      view.agent,
      [view.cron, view.webhook && "webhook"].filter(Boolean).join(", ") || "manual",
      view.reportTo ?? "an issue",
      view.last ? formatState(view.last.state) : "",
      view.paused ? formatState("paused") : nextOf(view),
    ]),
  );
}

function nextOf({ next: [next], timezone }: AutopilotView): string {
  return next ? `${new Date(next).toLocaleString("sv", { timeZone: timezone })} ${timezone}` : "";
}

async function formatFirings(firings: FiringView[]): Promise<string> {
  if (firings.length === 0) return "It has not fired yet.";
  return formatTable(
    ["FIRING", "AT", "TRIGGER", "STATE", "THREAD", "REPORT", "REASON"],
    firings.map(({ id, at, trigger, state, thread, report, reason }) => [
      shortId(id),
      at.replace(/\.\d+/, ""),
      trigger,
      formatState(state),
      thread ?? "",
      report ?? "",
      oneLine(reason).slice(0, 200),
    ]),
  );
}
