import type { Command } from "commander";
import { UserError } from "../../core/errors.ts";
import type { RunView } from "../../core/protocol/api.ts";
import type { Priority } from "../../core/words.ts";
import { call } from "../client.ts";
import { formatRouted, oneLine, shortId } from "../format.ts";
import { examples } from "../help.ts";
import { DEFAULT_THREAD, priorityOption, readText } from "../input.ts";
import { print, printAside, printJson, wantsJson } from "../output.ts";
import { blockedTargets, printRouted } from "../routed.ts";

interface SendOptions {
  thread: string;
  priority?: Priority;
  replyTo?: string;
  wait?: boolean;
}

export function talkCommands(program: Command): void {
  program.commandsGroup("Talk to agents:");
  program
    .command("send")
    .description("send a message in a local thread")
    .argument("<text...>", "the message; - reads it from stdin")
    .option("-t, --thread <ref>", "the thread, created if it is new", DEFAULT_THREAD)
    .addOption(priorityOption())
    .option("--reply-to <id>", "the comment that this answers")
    .option("-w, --wait", "print the replies; fail if the work does")
    .addHelpText(
      "after",
      examples(
        'crewline send --wait "coder: why is the build red?"',
        "git diff | crewline send --thread review --priority high -",
      ),
    )
    .action(send);
  program
    .command("chat")
    .description("talk in a local thread at a prompt")
    .option("-t, --thread <ref>", "the thread, created if it is new", DEFAULT_THREAD)
    .addHelpText("after", examples("crewline chat", "crewline chat --thread release"))
    .action(async ({ thread }: { thread: string }, command: Command) => {
      const { chatFromPipe, chatOnTerminal } = await import("../chat.ts");
      const json = wantsJson(command);
      if (process.stdin.isTTY && process.stdout.isTTY && !json) await chatOnTerminal(call, thread);
      else await chatFromPipe(call, thread, json);
    });
}

async function send(words: string[], { wait, ...options }: SendOptions, command: Command): Promise<void> {
  const sent = await call("POST /api/comments", { body: { ...options, body: await readText(words.join(" ")) } });
  const json = wantsJson(command);
  // A command wakes nobody and is answered at once, so its answer is shown without `--wait` too.
  if (!wait && (json || sent.targets.length > 0)) return printRouted(command, sent);

  const { followRequest } = await import("../follow.ts");
  const followed = await followRequest(call, wait ? sent : { ...sent, request: null }, json ? "nothing" : "progress");
  if (json) printJson({ ...sent, ...followed });
  else if (followed.comments.length === 0 && sent.targets.length > 0) printAside("It ended with nothing to say here.");
  else if (followed.comments.length === 0) (wait ? printAside : print)(formatRouted(sent));
  failIfAny([...blockedTargets(sent), ...failedRuns(followed.runs)]);
}

/** Only each pair's newest run counts: an earlier failure was retried. */
function failedRuns(newestFirst: RunView[]): string[] {
  const last = new Map(newestFirst.toReversed().map((run) => [`${run.thread} ${run.agent}`, run]));
  return [...last.values()]
    .filter(({ state, takenOverBy }) => !takenOverBy && (state === "failed" || state === "cancelled"))
    .map(
      ({ id, agent, state }) =>
        `Run ${shortId(id)} of ${agent} ${state === "failed" ? state : "was cancelled"}. See \`crewline logs ${shortId(id)}\`.`,
    );
}

function failIfAny(failures: string[]): void {
  if (failures.length > 0) throw new UserError(failures.map(oneLine).join("\n"));
}
