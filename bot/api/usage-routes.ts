import { Hono } from "hono";
import { z } from "zod";
import { USAGE_GROUPS } from "../../core/protocol/usage-api.ts";
import { usageBy } from "../budgets/usage.ts";
import { type ApiEnv, operatorOnly, queryOf } from "./caller.ts";

const querySchema = z.object({
  by: z.enum(USAGE_GROUPS).default("agent"),
  days: z.coerce.number().int().min(1).max(3660).default(30),
});

export const usageRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/usage", async (context) => {
    operatorOnly(context);
    const { by, days } = queryOf(context, querySchema);
    return context.json(await usageBy(context.var.bot, by, days));
  })
  .post("/pause", async (context) => {
    operatorOnly(context);
    await context.var.bot.db.sql`insert into pause default values on conflict do nothing`;
    return context.json({ paused: true });
  })
  .post("/resume", async (context) => {
    operatorOnly(context);
    const { sql, signals } = context.var.bot.db;
    await sql`delete from pause`;
    signals.send([["work", ""]]);
    return context.json({ paused: false });
  });
