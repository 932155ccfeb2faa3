import type { Command } from "commander";
import { call, INSIDE_RUN } from "../client.ts";
import { formatRouted, oneLine } from "../format.ts";
import { examples } from "../help.ts";
import { readText, threadOrCurrent } from "../input.ts";
import { printResult } from "../output.ts";
import { printRouted } from "../routed.ts";

const REF_HELP = "the thread; inside a run, its own by default";

export function threadCommands(program: Command): void {
  program.commandsGroup("Threads and issues:");
  program
    .command("thread")
    .description("read a thread")
    .addHelpText("after", examples("crewline thread show local:main"))
    .command("show")
    .description("print a thread with its comments")
    .argument("[ref]", REF_HELP)
    .addHelpText(
      "after",
      examples("crewline thread show local:main", "crewline thread show 'github:acme/shop#12' --json"),
    )
    .action(show);
  program
    .command("comment")
    .description("comment on a thread")
    .argument("<text...>", "the comment, in Markdown; - reads it from stdin")
    .option("-t, --thread <ref>", REF_HELP)
    .option("--reply-to <id>", "the comment that this answers")
    .option("-a, --attach <file>", "send a file with it; may be repeated", (file, earlier: string[] = []) => [
      ...earlier,
      file,
    ])
    .addHelpText(
      "after",
      examples(
        "crewline comment --attach chart.png 'Timings before and after.'",
        "crewline comment --thread local:main - < notes.md",
      ),
    )
    .action(comment);
  program
    .command("assign")
    .description("assign a thread to an agent, a squad or a person")
    .usage("[options] [ref] <name>")
    .argument("[ref]", REF_HELP)
    .argument("[name]", "the new assignee")
    .option("--remove", "remove the assignee, and give no name")
    .addHelpText("after", examples("crewline assign linear:ENG-42 coder", "crewline assign linear:ENG-42 --remove"))
    .action(assign);
  program
    .command("why")
    .description("explain whom each comment in a thread woke")
    .argument("[ref]", REF_HELP)
    .addHelpText("after", examples("crewline why 'github:acme/shop#12'"))
    .action(why);
}

async function show(ref: string | undefined, _options: object, command: Command): Promise<void> {
  const [thread, { fenceThread, formatThread }] = await Promise.all([
    call("GET /api/threads/:ref", { of: threadOrCurrent(ref) }),
    import("../thread-text.ts"),
  ]);
  // An agent may well ask for JSON, and must not meet a stranger's text unfenced there.
  await printResult(command, INSIDE_RUN ? fenceThread(thread) : thread, () => formatThread(thread));
}

async function comment(
  words: string[],
  { thread, replyTo, attach }: { thread?: string; replyTo?: string; attach?: string[] },
  command: Command,
): Promise<void> {
  const ref = threadOrCurrent(thread);
  const files = attach && (await (await import("../attachments.ts")).readAttachments(attach));
  const body = await readText(words.join(" "));
  const sent = await call("POST /api/comments", { body: { thread: thread && ref, body, replyTo, files } });
  await printRouted(command, sent, `Posted comment ${sent.id} in ${sent.thread}.`);
}

async function assign(
  _ref: unknown,
  _name: unknown,
  { remove }: { remove?: boolean },
  command: Command,
): Promise<void> {
  const words = [...command.args];
  const name = remove ? null : words.pop()?.trim().replace(/^@/, "");
  if (name === undefined || words.length > 1 || (!remove && !INSIDE_RUN && words.length === 0))
    command.error("error: give a thread, and then either a name or --remove");
  const routed = await call("POST /api/threads/:ref/assign", { of: threadOrCurrent(words[0]), body: { name } });
  const done = name ? `Assigned ${routed.thread} to ${oneLine(name)}.` : `Unassigned ${routed.thread}.`;
  await printRouted(command, routed, name && routed.targets.length === 0 ? `${done}\n${formatRouted(routed)}` : done);
}

async function why(ref: string | undefined, _options: object, command: Command): Promise<void> {
  const decisions = await call("GET /api/threads/:ref/why", { of: threadOrCurrent(ref) });
  const { formatDecision } = await import("../thread-text.ts");
  await printResult(
    command,
    decisions,
    () => decisions.map(formatDecision).join("\n") || "Nothing has been routed there.",
  );
}
