import type { Tracker } from "../../connectors/connector.ts";
import type { ClaimedProject } from "../../core/protocol/claim.ts";
import type { Source } from "../../core/refs.ts";
import type { Bot } from "../bot.ts";
import type { Thread } from "../mirror/threads.ts";

/** Where issues are created for a thread: on its own tracker, else on its project's, else beside it. */
export function issueSource(
  bot: Bot,
  near: Thread | undefined,
  project: ClaimedProject | undefined,
  isChild: boolean,
): Source {
  const ownTracker = near && bot.connectors.find(near.ref)?.tracker ? near.source : undefined;
  const preferred =
    isChild && near?.kind === "issue" ? (ownTracker ?? project?.tracker) : (project?.tracker ?? ownTracker);
  return preferred ?? near?.source ?? "local";
}

export function trackerOf(bot: Bot, ref: string): Tracker | undefined {
  return ref.startsWith("local") ? undefined : bot.connectors.ready(ref).tracker;
}

/** Holds back the tracker's echoes of a change until `write` has put it in the mirror too. */
export async function writeToTracker<Result>(bot: Bot, write: () => Promise<Result>, thread?: string): Promise<Result> {
  const writing = write();
  bot.trackerWrites.set(writing, thread);
  try {
    return await writing;
  } finally {
    bot.trackerWrites.delete(writing);
  }
}

/** Waits for the changes that an event in this thread could be the echo of. */
export async function awaitTrackerWrites({ trackerWrites }: Bot, thread: string): Promise<void> {
  await Promise.allSettled([...trackerWrites].flatMap(([writing, ref = thread]) => (ref === thread ? [writing] : [])));
}
