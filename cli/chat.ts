import { clearScreenDown, createInterface, cursorTo, type Interface, moveCursor } from "node:readline";
import { messageOf, UserError } from "../core/errors.ts";
import type { Client } from "./client.ts";
import { createProgress, followRequest, watchThread } from "./follow.ts";
import { formatComment, formatRouted } from "./format.ts";
import { paint, plain, print, printJson } from "./output.ts";

/** A prompt that stays open while agents work, until Ctrl-C, Ctrl-D or `signal`. */
export async function chatOnTerminal(client: Client, thread: string, signal?: AbortSignal): Promise<void> {
  const lastComment = await findLastComment(client, thread);
  print(
    paint("dim", `This is ${thread}. Start with a name and a colon to pick an agent, or type help. Ctrl-C leaves.`),
  );
  const prompt = createInterface({ input: process.stdin, output: process.stdout, prompt: paint("bold", "> "), signal });
  const closing = new AbortController();
  prompt.on("close", () => closing.abort());
  const say = (text: string): void => void (closing.signal.aborted || printAbove(prompt, text));

  // The thread may not exist before the first message.
  let startWatching: (after: string) => void = () => {};
  const watchFrom = new Promise<string | undefined>((resolve) => {
    startWatching = resolve;
    if (lastComment) resolve(lastComment);
    prompt.on("close", () => resolve(undefined));
  });

  let sending = Promise.resolve();
  onMessage(prompt, (body) => {
    sending = sending
      .then(async () => {
        const sent = await client("POST /api/comments", { body: { thread, body } });
        if (sent.targets.length === 0) say(paint("dim", formatRouted(sent)));
        startWatching(sent.id);
      })
      .catch((error) => say(`${paint("red", "Not sent:")} ${plain(messageOf(error))} The up arrow brings it back.`));
  });

  try {
    const progress = createProgress();
    for await (const update of watchThread(client, thread, { after: await watchFrom, signal: closing.signal })) {
      for (const comment of update.comments) if (comment.author.kind !== "person") say(formatComment(comment));
      for (const line of progress(update.unfinished)) say(paint("dim", line));
    }
  } catch (error) {
    if (!closing.signal.aborted) throw error;
  } finally {
    prompt.close();
    print("");
    await sending;
  }
}

/** Sends each line of stdin, and waits for its replies before the next. */
export async function chatFromPipe(client: Client, thread: string, json: boolean): Promise<void> {
  for await (const body of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
    if (!body.trim()) continue;
    const sent = await client("POST /api/comments", { body: { thread, body: body.trim() } });
    const followed = await followRequest(client, sent, json ? "nothing" : "progress");
    if (json) printJson({ ...sent, ...followed });
  }
}

async function findLastComment(client: Client, thread: string): Promise<string | undefined> {
  try {
    return (await client("GET /api/threads/:ref", { of: thread })).comments.at(-1)?.id;
  } catch (error) {
    if (error instanceof UserError && error.status === 404) return undefined;
    throw error;
  }
}

/** Lines that are pasted together make one message. */
function onMessage(prompt: Interface, listener: (body: string) => void): void {
  const lines: string[] = [];
  prompt.prompt();
  prompt.on("line", (line) => {
    if (lines.push(line) > 1) return;
    queueMicrotask(() => {
      const body = lines.splice(0).join("\n");
      if (body.trim()) listener(body);
      if (process.stdin.isRaw) prompt.prompt(true);
    });
  });
}

/** Keeps what is being typed, even where it has wrapped. */
function printAbove(prompt: Interface, text: string): void {
  const { rows } = prompt.getCursorPos();
  moveCursor(process.stdout, 0, -rows);
  cursorTo(process.stdout, 0);
  clearScreenDown(process.stdout);
  // Redrawing the prompt goes up by as many rows as it had.
  print(text + "\n".repeat(rows));
  prompt.prompt(true);
}
