import { LRUCache } from "lru-cache";
import pLimit, { type LimitFunction } from "p-limit";
import type { RoutedView } from "../../core/protocol/api.ts";
import { isClosed, type Priority, type ThreadState } from "../../core/words.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { lockThread, saveThread, type Thread } from "../mirror/threads.ts";
import { resolveName } from "../names.ts";
import { type Actor, assign } from "./assignment.ts";
import { refreshSiblings } from "./barriers.ts";
import { reactToChange } from "./changes.ts";
import { trackerOf, writeToTracker } from "./tracker.ts";

/** A thread's changes take turns, or a move that was overtaken would undo a later one. */
const turns = new LRUCache<string, LimitFunction>({ max: 1000, memoMethod: () => pLimit(1) });

/** Changes a thread on its tracker, if it has one, and then in the mirror. With `from`, only if it is in such a state. */
export function updateIssue(
  bot: Bot,
  { ref, parent }: Thread,
  change: { state?: ThreadState; priority?: Priority },
  actorIn: (tx: Tx) => Promise<Actor>,
  from?: ThreadState[],
): Promise<Thread> {
  async function update(): Promise<Thread> {
    const tracker = trackerOf(bot, ref);
    const overtaken = from && tracker && !from.includes((await bot.connectors.ready(ref).readThread(ref)).state);
    if (!overtaken && parent && change.state && isClosed(change.state)) await refreshSiblings(bot, parent, ref);
    const snapshot = overtaken ? undefined : await tracker?.update(ref, change);
    return inTransaction(bot, async (tx) => {
      const before = await lockThread(tx, ref);
      if (from && !snapshot && (overtaken || !from.includes(before.state))) return before;
      const { state = before.state, priority = before.priority, labels = before.labels } = { ...change, ...snapshot };
      return reactToChange(tx, before, await saveThread(tx, { ...before, state, priority, labels }), await actorIn(tx));
    });
  }
  return writeToTracker(bot, () => turns.memo(ref)(update), ref);
}

export function assignIssue(
  bot: Bot,
  { ref, assignee }: Thread,
  name: string | null,
  actorIn: (tx: Tx) => Promise<Actor>,
): Promise<RoutedView> {
  return writeToTracker(bot, async () => {
    const label = name && resolveName(bot.config.current, name);
    const snapshot =
      name === assignee ? undefined : await trackerOf(bot, ref)?.update(ref, { assignee: label ?? null });
    return inTransaction(bot, async (tx) => {
      const thread = await lockThread(tx, ref);
      const labelled = snapshot && { labels: snapshot.labels, self_assigned_at: new Date() };
      return assign(tx, { ...thread, ...labelled }, name, await actorIn(tx));
    });
  });
}
