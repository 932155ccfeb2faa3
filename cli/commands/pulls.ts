import { type Command, InvalidArgumentError } from "commander";
import { messageOf, UserError } from "../../core/errors.ts";
import type { ReviewComment } from "../../core/protocol/pulls-api.ts";
import { call, INSIDE_RUN } from "../client.ts";
import { examples } from "../help.ts";
import { readText, threadOrCurrent } from "../input.ts";
import { printResult } from "../output.ts";

const REF_HELP = "the pull request, or the thread that it was opened from; inside a run, its own by default";

export function pullCommands(program: Command): void {
  const pr = program
    .command("pr")
    .description("open, read and review pull requests")
    .addHelpText("after", examples('crewline pr open --title "Fix the cart total"', "crewline pr view"));
  pr.command("open")
    .description("push this checkout's branch, and open or update its pull request")
    .option("-t, --title <title>", "its title")
    .option("-b, --body <text>", "its description, in Markdown; - reads it from stdin")
    .option("-d, --draft", "open it as a draft")
    .addHelpText("after", examples('crewline pr open --title "Fix the cart total" --body - < summary.md'))
    .action(async ({ body, ...rest }: { title?: string; body?: string; draft?: boolean }, command: Command) => {
      const given = { ...rest, cwd: process.cwd(), body: body && (await readText(body)) };
      const pull = await call("POST /run/pr/open", { body: given });
      await printResult(command, pull, ({ created, ref, url }) => `${created ? "Opened" : "Updated"} ${ref}: ${url}`);
    });
  pr.command("view")
    .description("print a pull request's state, checks, reviews and diff")
    .argument("[ref]", REF_HELP)
    .addHelpText("after", examples("crewline pr view", "crewline pr view 'github:acme/shop#12' --json"))
    .action(async (ref: string | undefined, _options: object, command: Command) => {
      const pull = await call("GET /api/pulls/:ref", { of: threadOrCurrent(ref) });
      const { fencePull, formatPull } = await import("../pull-text.ts");
      await printResult(command, INSIDE_RUN ? fencePull(pull) : pull, formatPull);
    });
  pr.command("review")
    .description("post one review, with comments on lines; it never approves or merges")
    .argument("[ref]", REF_HELP)
    .requiredOption("-b, --body <text>", "its summary, in Markdown; - reads it from stdin")
    .option("-c, --comment <comment>", "PATH:LINE: TEXT or PATH:FIRST-LAST: TEXT; may be repeated", parseComment)
    .option("--comments <file>", "a JSON list of {path, line, startLine?, body, suggestion?}; - reads it from stdin")
    .addHelpText(
      "after",
      examples(
        'crewline pr review --body "One fault." --comment "src/cart.ts:12: This drops the tax."',
        'crewline pr review --body "Two suggestions." --comments review.json',
      ),
    )
    .action(review);
}

async function review(
  ref: string | undefined,
  options: { body: string; comment?: ReviewComment[]; comments?: string },
  command: Command,
): Promise<void> {
  if (options.body === "-" && options.comments === "-")
    throw new UserError("Only one of --body and --comments can be read from stdin.");
  const comments = [...(options.comment ?? []), ...(options.comments ? await readComments(options.comments) : [])];
  const body = { body: await readText(options.body), comments };
  const posted = await call("POST /api/pulls/:ref/review", { of: threadOrCurrent(ref), body });
  await printResult(command, posted, ({ ref, created }) => `${created ? "Reviewed" : "Already reviewed"} ${ref}.`);
}

function parseComment(text: string, earlier: ReviewComment[] = []): ReviewComment[] {
  const [, path, first, last, body] = /^(.+?):(?:(\d+)-)?(\d+)[:\s]([\s\S]+)$/.exec(text.trim()) ?? [];
  if (!path || !body) throw new InvalidArgumentError('Write it as "src/cart.ts:12: This drops the tax."');
  return [...earlier, { path, line: Number(last), startLine: first ? Number(first) : undefined, body }];
}

/** The bot checks each entry. */
async function readComments(file: string): Promise<ReviewComment[]> {
  const { readTextFile } = await import("../../core/text-file.ts");
  const text = file === "-" ? await readText(file) : readTextFile(file);
  if (text === undefined) throw new UserError(`There is no file ${file}. --comments takes a file, or - for stdin.`);
  try {
    return [JSON.parse(text)].flat();
  } catch (error) {
    throw new UserError(`--comments must be a file that holds a JSON list: ${messageOf(error)}`);
  }
}
