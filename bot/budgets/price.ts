import type { RunEvent } from "../../core/protocol/run-events.ts";
import type { Bot } from "../bot.ts";
import { own } from "../names.ts";
import { findRun } from "../runs/find.ts";

/** Fills in the cost, from the agent's configured price, where its provider reported none. */
export async function withCosts(bot: Bot, runId: string, events: RunEvent[]): Promise<RunEvent[]> {
  const unpriced = events.some((event) => event.type === "usage" && event.usage.costUsd === undefined);
  const run = unpriced ? await findRun(bot.db.sql, runId) : undefined;
  const price = run && own(bot.config.current.agents, run.agent)?.price;
  if (!price) return events;
  return events.map((event) => {
    if (event.type !== "usage") return event;
    const { input, output, cacheRead, cacheWrite, costUsd } = event.usage;
    const cached = cacheRead * (price.cache_read ?? price.input) + cacheWrite * (price.cache_write ?? price.input);
    return {
      ...event,
      usage: { ...event.usage, costUsd: costUsd ?? (input * price.input + output * price.output + cached) / 1e6 },
    };
  });
}
