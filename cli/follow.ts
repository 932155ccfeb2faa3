import pRetry from "p-retry";
import { UserError } from "../core/errors.ts";
import type { CommentView, RoutedView, RunView } from "../core/protocol/api.ts";
import type { Client, Gives } from "./client.ts";
import { formatComment, oneLine, shortId } from "./format.ts";
import { print, printAside } from "./output.ts";

type Update = Gives<"GET /api/threads/:ref/watch">;

export interface Followed {
  comments: CommentView[];
  /** The request's runs, newest first. */
  runs: RunView[];
}

/** Waits for everything that follows from a comment. `shown` is what to print as it comes. */
export async function followRequest(
  client: Client,
  sent: RoutedView & { id: string },
  shown: "nothing" | "replies" | "progress",
): Promise<Followed> {
  const request = sent.request ?? undefined;
  const progress = createProgress();
  const comments: CommentView[] = [];
  for await (const update of watchThread(client, sent.thread, { after: sent.id, request })) {
    const replies = update.comments.filter(({ author }) => author.kind !== "person");
    comments.push(...replies);
    if (shown !== "nothing") for (const reply of replies) print(formatComment(reply));
    if (!request || !update.busy) break;
    if (shown === "progress") for (const line of progress(update.unfinished)) printAside(line);
  }
  const runs = request ? await patiently(() => client("GET /api/runs", { query: { request, limit: 1000 } })) : [];
  return { comments, runs };
}

/** Gives the thread's state at once, and again whenever it changes. */
export async function* watchThread(
  client: Client,
  thread: string,
  { after, request, signal }: { after?: string; request?: string; signal?: AbortSignal },
): AsyncGenerator<Update> {
  for (let version: string | undefined; ; ) {
    const query = { after, request, version };
    const update = await patiently(() => client("GET /api/threads/:ref/watch", { of: thread, query, signal }), signal);
    after = update.comments.at(-1)?.id ?? after;
    version = update.version;
    yield update;
  }
}

/** Gives a function that words what is new about the unfinished runs since it was last called. */
export function createProgress(): (unfinished: RunView[]) => string[] {
  const told = new Map<string, string>();
  return (unfinished) =>
    unfinished.flatMap(({ id, agent, state, waiting }) => {
      const status = state === "running" && !waiting ? "Working." : oneLine(waiting);
      if (!status || told.get(id) === status) return [];
      told.set(id, status);
      return `${agent} (run ${shortId(id)}): ${status}`;
    });
}

/** Repeats a read while the bot restarts: its runs carry on meanwhile. */
export function patiently<Result>(read: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
  return pRetry(read, {
    signal,
    retries: 60,
    minTimeout: 100,
    maxTimeout: 1000,
    shouldRetry({ error, attemptNumber }) {
      const passing = error instanceof UserError && error.status >= 500;
      if (passing && attemptNumber === 2) printAside("The bot does not answer. Trying again for a minute.");
      return passing;
    },
  });
}
