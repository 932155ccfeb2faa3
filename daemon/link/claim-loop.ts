import type { Logger } from "../../core/log.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import { HEARTBEAT_MS } from "../../core/protocol/methods.ts";
import type { Slots } from "../host/slots.ts";
import type { Link } from "./link.ts";

const POLL_MS = 30_000;

export interface ClaimLoopOptions {
  link: Link;
  slots: Slots;
  /** The most slots that one claim may hold while it waits, so that a slow bot does not block other workspaces. */
  batch: number;
  /** False while the host is short of memory or disk. */
  hasRoom(): boolean;
  /** Takes over the slot. */
  onClaim(claim: Claim, slot: number): void;
  log: Logger;
}

export interface ClaimLoop {
  /** There may be work: claims now, or as soon as it can. */
  wake(): void;
  stop(): void;
}

/** Takes slots first and then claims, so that a claimed run never waits on this host. */
export function startClaimLoop({ link, slots, batch, hasRoom, onClaim, log }: ClaimLoopOptions): ClaimLoop {
  let wanted = false;
  let claiming = false;
  let stopped = false;
  let timer: NodeJS.Timeout | undefined;

  function wake(): void {
    wanted = true;
    void claim();
  }

  function wakeIn(ms: number): void {
    clearTimeout(timer);
    if (!stopped) timer = setTimeout(wake, ms);
  }

  async function claim(): Promise<void> {
    const { bot } = link;
    if (!wanted || claiming || stopped || !bot) return;
    if (!hasRoom()) return wakeIn(HEARTBEAT_MS);
    const held = slots.take(batch);
    if (held.length === 0) return;
    // Cleared before the call, so that a `work` that arrives during it causes another.
    wanted = false;
    claiming = true;
    try {
      const claims = await bot.call("claim", { slots: held.length });
      wanted ||= claims.length === held.length;
      // A run that this daemon never lists is offered again, and costs no attempt.
      if (!stopped) for (const claimed of claims) onClaim(claimed, held.shift() as number);
      wakeIn(POLL_MS);
    } catch (error) {
      log.debug({ err: error }, "a claim failed");
      wakeIn(HEARTBEAT_MS);
    }
    claiming = false;
    slots.release(held);
    void claim();
  }

  link.on("up", wake).on("work", wake);
  slots.onFree(claim);
  return {
    wake,
    stop() {
      stopped = true;
      clearTimeout(timer);
    },
  };
}
