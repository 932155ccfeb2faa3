import { z } from "zod";
import type { Usage } from "../../core/protocol/run-events.ts";

export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** A counter that a CLI may leave out or set to null. One that no turn can reach would spoil the budgets. */
export const countSchema = z.number().min(0).max(1e12).catch(0);

/** What a cumulative counter gained. One that went down has started again from zero. */
export function usageSince(total: Usage, earlier: Usage): Usage {
  const gain = {
    input: total.input - earlier.input,
    output: total.output - earlier.output,
    cacheRead: total.cacheRead - earlier.cacheRead,
    cacheWrite: total.cacheWrite - earlier.cacheWrite,
  };
  return Object.values(gain).some((count) => count < 0) ? total : gain;
}

/** For CLIs whose input count includes the cached tokens. */
export function withoutCachedInput(usage: Usage): Usage {
  return { ...usage, input: Math.max(0, usage.input - usage.cacheRead - usage.cacheWrite) };
}
