import { Argument, type Command } from "commander";
import type { ApiRoutes } from "../../core/protocol/api.ts";
import { call } from "../client.ts";
import { shortId } from "../format.ts";
import { examples } from "../help.ts";
import { parseChoice, readText } from "../input.ts";
import { plain, printAside, printResult } from "../output.ts";
import { askCommand } from "./ask.ts";

type Outcome = ApiRoutes["POST /api/squad/activity"]["takes"]["outcome"];
const OUTCOMES: Outcome[] = ["action", "no_action", "failed"];

export function insideRunCommands(program: Command): void {
  program.commandsGroup("For agents, inside a run:");
  program
    .command("whoami")
    .description("print this run, its thread and its slot")
    .addHelpText("after", examples("crewline whoami --json"))
    .action(async (_options: object, command: Command) =>
      printResult(command, await call("GET /run/whoami"), (me) =>
        Object.entries(me)
          .map(([name, value]) => `${name}: ${value}`)
          .join("\n"),
      ),
    );
  askCommand(program);
  repoCommands(
    program
      .command("repo")
      .description("check out, set up and push the project's repositories")
      .addHelpText("after", examples("crewline repo checkout acme/docs", "crewline repo push")),
  );
  program
    .command("squad")
    .description("record what a leader did")
    .addHelpText("after", examples("crewline squad activity no_action"))
    .command("activity")
    .description("record this leader run's outcome; after no_action, no reply is posted")
    .addArgument(new Argument("<outcome>", "what came of it").choices(OUTCOMES).argParser(parseChoice(OUTCOMES)))
    .argument("[reason...]", "why, in a sentence")
    .option("-r, --reason <text>", "the same, as an option")
    .addHelpText("after", examples('crewline squad activity no_action "The tests are still running."'))
    .action(async (outcome: Outcome, words: string[], options: { reason?: string }, command: Command) => {
      const reason = await readText(options.reason ?? words.join(" "));
      const run = await call("POST /api/squad/activity", { body: { outcome, reason } });
      await printResult(command, run, ({ id }) => `Recorded ${outcome} for run ${shortId(id)}.`);
    });
}

function repoCommands(repo: Command): void {
  repo
    .command("checkout")
    .description("check out one of the project's repositories and print its path")
    .argument("<url>", "the repository")
    .option("--ref <ref>", "the branch, tag or commit to start from")
    .addHelpText("after", examples('cd "$(crewline repo checkout https://github.com/acme/shop)"'))
    .action(async (url: string, { ref }: { ref?: string }, command: Command) =>
      printResult(command, await call("POST /run/repo/checkout", { body: { url, ref } }), ({ path, note }) => {
        if (note) printAside(note);
        return path;
      }),
    );
  repo
    .command("push")
    .description("publish this checkout's commits on the run's branch")
    .addHelpText("after", examples('git commit -am "Fix the cart total" && crewline repo push'))
    .action(async (_options: object, command: Command) => {
      const pushed = await call("POST /run/repo/push", { body: { cwd: process.cwd() } });
      await printResult(
        command,
        pushed,
        () => `Pushed ${shortId(pushed.commit)} to ${pushed.branch} of ${pushed.repo}.`,
      );
    });
  repo
    .command("setup")
    .description("run the project's setup command in this checkout, if it is due")
    .addHelpText("after", examples("crewline repo setup && npm test"))
    .action(async (_options: object, command: Command) => {
      const setup = await call("POST /run/repo/setup", { body: { cwd: process.cwd() } });
      await printResult(
        command,
        setup,
        ({ ran, output }) => plain(output).trimEnd() || (ran ? "Set up." : "Nothing to set up."),
      );
    });
}
