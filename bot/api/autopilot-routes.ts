import { Hono } from "hono";
import type { AutopilotConfig } from "../../core/config/autopilot.ts";
import { hint } from "../../core/config/problem.ts";
import { findKey } from "../../core/config/schema.ts";
import { nextTimes } from "../../core/cron.ts";
import { UserError } from "../../core/errors.ts";
import type { AutopilotView, FiringView } from "../../core/protocol/automation-api.ts";
import { type Autopilot, type Firing, fire } from "../autopilots/firings.ts";
import { setPaused } from "../autopilots/schedule.ts";
import { WEBHOOK_PATH } from "../autopilots/webhook.ts";
import { type Bot, inTransaction } from "../bot.ts";
import { type ApiContext, type ApiEnv, limitOf, operatorOnly } from "./caller.ts";

export const autopilotRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/autopilots", async (context) => {
    operatorOnly(context);
    const { bot } = context.var;
    const configured = Object.entries(bot.config.current.autopilots);
    return context.json(await Promise.all(configured.map((entry) => autopilotView(bot, ...entry))));
  })
  .get("/autopilots/:name/firings", async (context) => {
    const [name] = named(context);
    return context.json(await latestFirings(context.var.bot, name, limitOf(context, 20)));
  })
  .post("/autopilots/:name/run", async (context) => {
    const [name, config] = named(context);
    const firing = await inTransaction(context.var.bot, (tx) => fire(tx, name, config, { trigger: "manual" }));
    return context.json(firingView(firing), 202);
  })
  .post("/autopilots/:name/:change{pause|resume}", async (context) => {
    const [name, config] = named(context);
    await inTransaction(context.var.bot, (tx) => setPaused(tx, name, context.req.param("change") === "pause"));
    return context.json(await autopilotView(context.var.bot, name, config));
  });

function named(context: ApiContext): [name: string, config: AutopilotConfig] {
  operatorOnly(context);
  const { autopilots } = context.var.bot.config.current;
  const typed = context.req.param("name") ?? "";
  const name = findKey(autopilots, typed);
  const config = name && autopilots[name];
  if (name && config) return [name, config];
  throw new UserError(`There is no autopilot called ${typed}. ${hint(typed, Object.keys(autopilots))}`, {
    status: 404,
  });
}

async function autopilotView(bot: Bot, name: string, config: AutopilotConfig): Promise<AutopilotView> {
  const { agent, cron = null, timezone, webhook, report_to } = config;
  const [stored] = await bot.db.sql<Autopilot>`select * from autopilots where name = ${name}`;
  const paused = stored?.paused ?? false;
  const [last = null] = await latestFirings(bot, name, 1);
  const next = cron && !paused ? nextTimes({ cron, timezone }, new Date(), 3).map((time) => time.toISOString()) : [];
  const path = webhook ? `${WEBHOOK_PATH}/${name}` : null;
  return { name, agent, cron, timezone, webhook: path, reportTo: report_to ?? null, paused, next, last };
}

async function latestFirings(bot: Bot, name: string, limit: number): Promise<FiringView[]> {
  const firings = await bot.db
    .sql<Firing>`select * from firings where autopilot = ${name} order by position desc limit ${limit}`;
  return firings.map(firingView);
}

function firingView(firing: Firing): FiringView {
  const { id, autopilot, trigger, state, reason, request, thread, report } = firing;
  const times = { at: firing.at.toISOString(), endedAt: firing.ended_at?.toISOString() ?? null };
  return { id, autopilot, trigger, state, reason, request, thread, report, ...times };
}
