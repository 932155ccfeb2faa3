import { Hono } from "hono";
import { z } from "zod";
import { type PageData, USAGE_DAYS } from "../../core/protocol/page-api.ts";
import type { ApiEnv } from "../api/caller.ts";
import { longPoll } from "../api/long-poll.ts";
import { usageBy } from "../budgets/usage.ts";
import { runByPrefix } from "../runs/find.ts";
import { readTranscript } from "./transcript.ts";
import { overview, runDetails } from "./views.ts";

const seqSchema = z.coerce.number().pipe(z.int32().min(0)).optional();
const transcriptSchema = z.object({ after: seqSchema, before: seqSchema, wait: z.string().optional() });

/** Everything that a session of the run page can do. */
export const dataRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/overview", async (context) => context.json(await overview(context.var.bot)))
  .get("/usage", async (context) => {
    const days = await usageBy(context.var.bot, "day", USAGE_DAYS);
    const agents = await usageBy(context.var.bot, "agent", USAGE_DAYS);
    return context.json({ days, agents } satisfies PageData["usage"]);
  })
  .get("/run", async (context) => {
    const { bot } = context.var;
    return context.json(await runDetails(bot, await runByPrefix(bot.db.sql, context.req.query("run") ?? "")));
  })
  .get("/transcript", async (context) => {
    const { sql } = context.var.bot.db;
    const { wait, ...place } = transcriptSchema.parse(context.req.query());
    const { id } = await runByPrefix(sql, context.req.query("run") ?? "");
    const part = await longPoll(
      context,
      { type: "run", concerns: (subject) => subject === id },
      () => readTranscript(sql, id, place),
      ({ events, ended }) => !wait || ended || events.length > 0,
    );
    return context.json(part);
  });
