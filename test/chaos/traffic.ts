import { setTimeout as delay } from "node:timers/promises";
import type { Cluster } from "./cluster.ts";
import type { Platform } from "./platforms.ts";
import type { Random } from "./random.ts";

export interface Mention {
  /** The number in its `askN`. */
  n: number;
  thread: string;
  /** The agent or squad that it addresses. */
  to: string;
  trusted: boolean;
  /** A `stop` followed it, in a thread of its own. */
  stopped: boolean;
}

const ACTIVE_THREADS = 5;

/** People at work on the platforms. */
export function createTraffic({ platforms }: Cluster, random: Random, perThread = 40) {
  const mentions: Mention[] = [];
  const stops: Promise<unknown>[] = [];
  const threads = new Map(Object.values(platforms).map((platform) => [platform, [] as string[]]));

  async function ask(platform: Platform, to: string, { thread = "", pace = "", trusted = true, stopped = false } = {}) {
    const n = mentions.length + 1;
    const [text, by] = [`${to}: ask${n} ${pace}`, trusted ? "member" : "outsider"] as const;
    if (thread) await platform.loopback.comment(thread, text, { by, mention: true });
    else ({ thread } = await platform.loopback.mention(text, { by }));
    mentions.push({ n, thread, to, trusted, stopped });
    return thread;
  }

  return {
    mentions,
    ask,
    stopsSent: () => Promise.all(stops),
    /** One more mention: mostly a follow-up for an agent, sometimes for a squad, slow, cancelled or an outsider's. */
    async next() {
      const [platform, known] = random.pick([...threads]);
      const kind = random.next();
      if (kind < 0.015) {
        const thread = await ask(platform, "qa", { pace: "slowly", stopped: true });
        const stop = () => platform.loopback.comment(thread, "stop", { mention: true });
        return void stops.push(delay(random.below(5000)).then(stop));
      }
      const to = kind < 0.1 ? "crew" : random.pick(["coder", "qa"]);
      const thread = random.below(perThread) ? random.pick(known.slice(-ACTIVE_THREADS)) : undefined;
      const pace = kind > 0.98 ? "slowly" : "";
      const used = await ask(platform, to, { thread, pace, trusted: random.next() > 0.02 });
      if (!thread) known.push(used);
    },
    /** Asks again wherever an agent was asked: a lock that was left behind would keep the answer back. */
    async revisit() {
      const pairs = new Map(mentions.map(({ thread, to }) => [`${thread} ${to}`, { thread, to }]));
      const inUse = [...pairs.values()].filter(({ thread }) => !mentions.some((m) => m.stopped && m.thread === thread));
      for (const { thread, to } of inUse) {
        await ask(platforms[thread.split(":")[0]], to, { thread });
        await delay(20);
      }
    },
  };
}
