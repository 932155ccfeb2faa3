import type { Command } from "commander";
import { UserError } from "../../core/errors.ts";
import type { QuickCreateView } from "../../core/protocol/automation-api.ts";
import { call } from "../client.ts";
import { examples } from "../help.ts";
import { readText } from "../input.ts";
import { printAside, printResult } from "../output.ts";

export function quickCreateCommand(program: Command): void {
  program
    .command("new")
    .description("have an agent turn a few words into one issue")
    .argument("<text...>", "what it is about; - reads it from stdin")
    .option("-a, --agent <name>", "who writes it; by default the default agent")
    .option("--project <name>", "the project whose tracker gets it")
    .option("-w, --wait", "print the issue's ref once it exists")
    .addHelpText("after", examples('crewline new --wait "the cart total ignores coupons on mobile"'))
    .action(
      async (words: string[], options: { agent?: string; project?: string; wait?: boolean }, command: Command) => {
        const { wait, ...rest } = options;
        const asked = await call("POST /api/quick-creates", {
          body: { ...rest, text: await readText(words.join(" ")) },
        });
        await printResult(
          command,
          wait ? await waitForIssue(asked) : asked,
          ({ issue, agent, thread }) =>
            issue ?? `${agent} will write it. \`crewline thread show ${thread}\` has the result.`,
        );
      },
    );
}

async function waitForIssue({ id, thread }: QuickCreateView): Promise<QuickCreateView> {
  const { createProgress, patiently, watchThread } = await import("../follow.ts");
  const progress = createProgress();
  let said = "";
  for await (const { comments, unfinished } of watchThread(call, thread, { request: id })) {
    const view = await patiently(() => call("GET /api/quick-creates/:id", { of: id }));
    if (view.issue) return view;
    said = comments.findLast(({ author }) => author.kind === "system")?.body ?? said;
    if (view.state === "failed" || view.state === "cancelled") break;
    for (const line of progress(unfinished)) printAside(line);
  }
  throw new UserError(said || `No issue was created. See \`crewline thread show ${thread}\`.`);
}
