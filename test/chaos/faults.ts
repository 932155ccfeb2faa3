import { setTimeout as delay } from "node:timers/promises";
import type { PostFault } from "../support/http-server.ts";
import type { Cluster, Service } from "./cluster.ts";
import { killAttempt, living } from "./journal.ts";
import type { PushFault } from "./platforms.ts";
import type { Random } from "./random.ts";

/** The chaos run shortens the limit to this, so that a half-open link outlasts it and leaves stale attempts behind. */
export const HOST_SILENCE_MS = 9000;

/** Deals faults like cards, so that every kind comes up before any comes again. `dealt` counts those that hit. */
export function createFaults(cluster: Cluster, random: Random) {
  const { bots, daemons, postgres } = cluster;
  const platforms = Object.values(cluster.platforms);
  const turns = new Map<object, Promise<unknown>>();

  /** What is down is killed again only once it is back. */
  function inTurn(victim: object, fault: () => Promise<void>) {
    turns.set(victim, Promise.resolve(turns.get(victim)).then(fault));
    return turns.get(victim);
  }
  const kill = (service: Service, downMs: number) =>
    inTurn(service, async () => {
      await service.stop("SIGKILL");
      await delay(downMs);
      await service.start();
    });
  // Each platform has its own way to repeat and to catch up, so these hit all four.
  const spoilPushes = (fault: PushFault) => () => platforms.map((platform) => platform.spoilPushes(fault, 8));
  const spoilPosts = (faults: PostFault[]) => () => {
    for (const { loopback } of platforms) for (const fault of faults) loopback.failNextPost(fault);
  };

  const kinds: Record<string, () => unknown> = {
    "kill a bot": () => kill(random.pick(bots), random.below(2000)),
    async "kill an agent"() {
      for (let tries = 0; tries < 30; tries++) {
        const [victim] = living(cluster.attempts().filter(({ end }) => end === undefined));
        if (victim) return killAttempt(victim);
        await delay(500);
      }
      return false;
    },
    "cut a platform's connections"() {
      const platform = random.pick(platforms);
      platform.proxy.cut();
      platform.dropSockets();
    },
    "half-open a platform's connections": () => random.pick(platforms).proxy.halfOpen(),
    "duplicate pushes": spoilPushes("duplicate"),
    "reorder pushes": spoilPushes("reorder"),
    "drop pushes": spoilPushes("drop"),
    "rate-limit posts": spoilPosts(["rate_limit", "rate_limit", "rate_limit"]),
    "lose the answers to stored posts": spoilPosts(["drop", "server_error", "hang"]),
    ...(postgres && {
      "kill a daemon": () => kill(random.pick(daemons), random.below(2 * HOST_SILENCE_MS)),
      "kill Postgres"() {
        const downMs = random.below(3000);
        return inTurn(postgres, async () => {
          await postgres.kill();
          await delay(downMs);
          await postgres.restart();
        });
      },
      "cut a daemon's link": () => random.pick(daemons).proxy!.cut(),
      "half-open a daemon's link": () => random.pick(daemons).proxy!.halfOpen(),
      "cut a bot's database connections": () => random.pick(bots).proxy!.cut(),
      "half-open a bot's database connections": () => random.pick(bots).proxy!.halfOpen(),
    }),
  };

  const deck: string[] = [];
  const dealt: Record<string, number> = {};
  const going: Promise<void>[] = [];
  return {
    dealt,
    next() {
      if (deck.length === 0) deck.push(...Object.keys(kinds));
      const [kind] = deck.splice(random.below(deck.length), 1);
      const fault = Promise.resolve(kinds[kind]()).then((hit) => {
        if (hit !== false) dealt[kind] = (dealt[kind] ?? 0) + 1;
      });
      // A failure is thrown by `over`, where the processes get cleaned up.
      fault.catch(() => {});
      going.push(fault);
      return kind;
    },
    over: () => Promise.all(going),
  };
}
