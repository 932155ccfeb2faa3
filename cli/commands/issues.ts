import type { Command } from "commander";
import type { ApiRoutes } from "../../core/protocol/api.ts";
import { call } from "../client.ts";
import { formatState } from "../format.ts";
import { examples } from "../help.ts";
import { parseCount, parseList, priorityOption, readText, stateOption, threadOrCurrent } from "../input.ts";
import { printResult } from "../output.ts";

type CreateOptions = Omit<ApiRoutes["POST /api/issues"]["takes"], "labels"> & { label?: string[] };
type UpdateOptions = ApiRoutes["PATCH /api/threads/:ref"]["takes"];

const PROJECT_HELP = "the project whose tracker to use; inside a run, its own by default";

export function issueCommands(program: Command): void {
  const issue = program
    .command("issue")
    .description("list, create and update issues")
    .addHelpText(
      "after",
      examples("crewline issue list --state todo", 'crewline issue create --title "Fix the cart total"'),
    );
  issue
    .command("list")
    .description("list the tracker's issues")
    .addOption(stateOption("only issues in this state"))
    .option("-l, --label <label>", "only issues with this label")
    .option("--search <text>", "only issues that match")
    .option("--project <name>", PROJECT_HELP)
    .addHelpText(
      "after",
      examples("crewline issue list --state todo --label bug", "crewline issue list --search checkout"),
    )
    .action(list);
  issue
    .command("create")
    .description("create an issue and print its ref")
    .requiredOption("-t, --title <title>", "its title")
    .option("-b, --body <text>", "its description, in Markdown; - reads it from stdin")
    .addOption(priorityOption())
    .option("-l, --label <label>", "a label; may be repeated", parseList)
    .option("--parent <ref>", "make it a sub-issue; inside a run, `current` is the run's thread")
    .option("--assign <name>", "an agent, a squad or a person")
    .option("--stage <n>", "its stage among the parent's sub-issues", parseCount)
    .option("--after <refs>", "issues that must be done first, with commas between", parseList)
    .option("--project <name>", PROJECT_HELP)
    .addHelpText(
      "after",
      examples(
        'crewline issue create --title "Fix the cart total" --assign coder',
        'crewline issue create --title "Review it" --parent current --stage 2 --assign reviewer',
      ),
    )
    .action(create);
  issue
    .command("update")
    .description("change an issue's state or priority")
    .argument("[ref]", "the issue; inside a run, its own by default")
    .addOption(stateOption("its new state"))
    .addOption(priorityOption())
    .addHelpText(
      "after",
      examples("crewline issue update --state in_review", "crewline issue update linear:ENG-42 -p urgent"),
    )
    .action(update);
}

async function list(query: Record<string, string>, command: Command): Promise<void> {
  const issues = await call("GET /api/issues", { query });
  const { formatIssues } = await import("../thread-text.ts");
  await printResult(command, issues, () => (issues.length > 0 ? formatIssues(issues) : "No issues match."));
}

async function create({ label, body, ...rest }: CreateOptions, command: Command): Promise<void> {
  const created = await call("POST /api/issues", {
    body: { ...rest, labels: label, body: body && (await readText(body)) },
  });
  await printResult(command, created, ({ ref }) => ref);
}

async function update(ref: string | undefined, body: UpdateOptions, command: Command): Promise<void> {
  if (!body.state && !body.priority) command.error("error: give --state, --priority or both");
  const issue = await call("PATCH /api/threads/:ref", { of: threadOrCurrent(ref), body });
  await printResult(
    command,
    issue,
    () => `${issue.ref} is ${formatState(issue.state)}, with priority ${issue.priority}.`,
  );
}
