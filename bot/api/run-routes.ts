import { Hono } from "hono";
import { z } from "zod";
import { OPERATOR } from "../../connectors/local/local-threads.ts";
import { UserError } from "../../core/errors.ts";
import type { RunView } from "../../core/protocol/api.ts";
import type { RunEvent } from "../../core/protocol/run-events.ts";
import { isFinal } from "../../core/words.ts";
import type { Run } from "../../queue/rows.ts";
import { json, only } from "../../queue/sql.ts";
import { type Bot, inTransaction } from "../bot.ts";
import { cancelRun } from "../runs/cancel.ts";
import { runByPrefix } from "../runs/find.ts";
import { rerun } from "../runs/rerun.ts";
import { type ApiContext, type ApiEnv, bodyOf, operatorOnly, queryOf, refOf, runOnly } from "./caller.ts";
import { longPoll } from "./long-poll.ts";
import { readableThread } from "./reach.ts";
import { runViews } from "./views.ts";

const MAX_RUNS = 10_000;
const EVENTS_PER_PAGE = 1000;

const listSchema = z.object({
  thread: z.string().optional(),
  request: z.uuid().optional(),
  limit: z.coerce.number().int().min(1).default(50),
});

const activitySchema = z.strictObject({
  outcome: z.enum(["action", "no_action", "failed"]),
  reason: z.string().max(2000).default(""),
});

export const runRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/runs", async (context) => {
    const { bot } = context.var;
    const query = queryOf(context, listSchema);
    const limit = Math.min(query.limit, MAX_RUNS);
    const thread = query.thread || context.env.run ? refOf(context, query.thread || undefined) : undefined;
    if (thread && context.env.run) await readableThread(context, thread);
    let runs: Run[];
    if (query.request) {
      runs = await bot.db.sql<Run>`
        select * from runs where id in (select run from wakes where request = ${query.request})
          and thread = coalesce(${thread}, thread) order by position desc limit ${limit}`;
    } else if (thread)
      runs = await bot.db.sql<Run>`select * from runs where thread = ${thread} order by position desc limit ${limit}`;
    else runs = await bot.db.sql<Run>`select * from runs order by position desc limit ${limit}`;
    return context.json(await runViews(bot, runs));
  })
  .get("/runs/:id", async (context) => context.json(await viewOf(context.var.bot, (await namedRun(context)).id)))
  .get("/runs/:id/events", async (context) => {
    const { sql } = context.var.bot.db;
    const { id } = await namedRun(context);
    const { after, wait } = z
      .object({ after: z.coerce.number().int().min(0).default(0), wait: z.string().optional() })
      .parse(context.req.query());
    const read = async (): Promise<{ state: Run["state"]; events: ({ seq: number } & RunEvent)[] }> => {
      const { state } = only(await sql<Run>`select state from runs where id = ${id}`);
      const rows = await sql<{ seq: number; event: RunEvent }>`
        select seq, event from run_events where run = ${id} and seq > ${after} order by seq limit ${EVENTS_PER_PAGE}`;
      return { state, events: rows.map(({ seq, event }) => ({ seq, ...event })) };
    };
    const signal = { type: "run", concerns: (subject: string) => subject === id } as const;
    return context.json(
      await longPoll(context, signal, read, ({ state, events }) => !wait || events.length > 0 || isFinal(state)),
    );
  })
  .post("/runs/:id/cancel", async (context) => {
    operatorOnly(context);
    const run = await namedRun(context);
    await inTransaction(context.var.bot, (tx) => cancelRun(tx, run, "The operator cancelled it."));
    return context.json(await viewOf(context.var.bot, run.id));
  })
  .post("/runs/:id/rerun", async (context) => {
    operatorOnly(context);
    const run = await namedRun(context);
    return context.json(await inTransaction(context.var.bot, (tx) => rerun(tx, run, OPERATOR)));
  })
  .post("/squad/activity", async (context) => {
    const { bot } = context.var;
    const run = runOnly(context);
    if (!run.squad) throw new UserError("Only a squad leader's run records its activity.", { status: 403 });
    const activity = bot.redactor.redactJson(await bodyOf(context, activitySchema));
    await bot.db.sql`update runs set activity = ${json(activity)} where id = ${run.id} and ended_at is null`;
    return context.json(await viewOf(bot, run.id));
  });

async function namedRun(context: ApiContext): Promise<Run> {
  const run = await runByPrefix(context.var.bot.db.sql, context.req.param("id") ?? "");
  // A transcript shows what its agent could see, which another agent may not.
  if (context.env.run && run.agent !== context.env.run.agent) operatorOnly(context);
  await readableThread(context, run.thread);
  return run;
}

async function viewOf(bot: Bot, id: string): Promise<RunView> {
  return only(await runViews(bot, await bot.db.sql<Run>`select * from runs where id = ${id}`));
}
