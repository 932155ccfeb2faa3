import { createHash } from "node:crypto";
import { Hono } from "hono";
import { z } from "zod";
import type { DecisionView } from "../../core/protocol/api.ts";
import type { Run } from "../../queue/rows.ts";
import { type ApiEnv, queryOf, refOf } from "./caller.ts";
import { longPoll } from "./long-poll.ts";
import { homeThread, readableThread } from "./reach.ts";
import { commentViews, runViews, threadView } from "./views.ts";

const querySchema = z.object({
  after: z.coerce.number().int().min(0).default(0),
  request: z.uuid().optional(),
  version: z.string().optional(),
});

export const threadRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/threads/:ref", async (context) => {
    const { after } = queryOf(context, querySchema);
    const thread = await readableThread(context, refOf(context, context.req.param("ref")));
    return context.json(await threadView(context.var.bot, thread, { after, reader: await homeThread(context) }));
  })
  .get("/threads/:ref/why", async (context) => {
    const { ref } = await readableThread(context, refOf(context, context.req.param("ref")));
    const decisions = await context.var.bot.db.sql<DecisionView>`
      select at, comment::text, author, reason, targets from decisions where thread = ${ref} order by id`;
    return context.json(decisions);
  })
  .get("/threads/:ref/watch", async (context) => {
    const { bot } = context.var;
    const { after, request, version } = queryOf(context, querySchema);
    const { ref } = await readableThread(context, refOf(context, context.req.param("ref")));
    const followed = new Set([ref]);
    const read = async (): Promise<{ version: string }> => {
      // Work first: by the time that none is unfinished, every reply is there.
      const issues = await bot.db.sql`
        select from quick_creates where request = ${request} and state in ('waiting', 'running')`;
      const runs = request
        ? await bot.db.sql<Run>`
            select * from runs where id in (select run from wakes where request = ${request} and state in ('owed', 'delivered'))
              and (${!context.env.run} or thread = ${ref})
            order by position`
        : await bot.db.sql<Run>`select * from runs where thread = ${ref} and ended_at is null order by position`;
      for (const run of runs) followed.add(run.thread);
      const unfinished = await runViews(bot, runs);
      const comments = await commentViews(bot.db.sql, ref, after);
      const busy = issues.length + runs.length > 0;
      const shown = [
        busy,
        comments.at(-1)?.id ?? String(after),
        unfinished.map(({ id, state, waiting }) => [id, state, waiting]),
      ];
      return {
        version: createHash("sha1").update(JSON.stringify(shown)).digest("hex"),
        ...{ comments, unfinished, busy },
      };
    };
    const signal = { type: "thread", concerns: (subject: string) => followed.has(subject) } as const;
    return context.json(await longPoll(context, signal, read, (result) => result.version !== version));
  });
