import type { Logger } from "../core/log.ts";

/** Stored work that must go in order within a lane, while lanes never wait for each other. */
export interface Lanes {
  /** Works through a lane now. */
  kick(lane: string): void;
  /** Picks up what is due again, or was left by a bot that died. */
  sweep(): Promise<void>;
  /** Lets the steps in progress finish, and starts no more. */
  stop(): Promise<void>;
}

export interface LaneWork {
  /** Handles the head of a lane. Gives whether to look for another. */
  step(lane: string): Promise<boolean>;
  findDue(): Promise<{ lane: string }[]>;
}

export function createLanes(work: LaneWork, log: Logger): Lanes {
  const draining = new Map<string, Promise<void>>();
  const kicked = new Set<string>();
  let stopped = false;

  async function drain(lane: string): Promise<void> {
    try {
      while (kicked.delete(lane) && !stopped) {
        if (await work.step(lane)) kicked.add(lane);
      }
    } catch (error) {
      log.warn({ err: error, lane }, "work was interrupted and will be picked up again");
    }
    draining.delete(lane);
  }

  function kick(lane: string): void {
    if (stopped) return;
    kicked.add(lane);
    if (!draining.has(lane)) draining.set(lane, drain(lane));
  }

  return {
    kick,
    async sweep() {
      for (const { lane } of await work.findDue()) kick(lane);
    },
    async stop() {
      stopped = true;
      await Promise.all(draining.values());
    },
  };
}

/** Doubles from one second to a minute. */
export function backoffSeconds(attempts: number): number {
  return Math.min(2 ** (attempts - 1), 60);
}
