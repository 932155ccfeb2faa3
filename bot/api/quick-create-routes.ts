import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { z } from "zod";
import { localThread, OPERATOR } from "../../connectors/local/local-threads.ts";
import { UserError } from "../../core/errors.ts";
import type { QuickCreateView } from "../../core/protocol/automation-api.ts";
import type { Sql } from "../../queue/sql.ts";
import { inTransaction } from "../bot.ts";
import { insertComment } from "../mirror/comments.ts";
import { newThread, saveThread } from "../mirror/threads.ts";
import { chooseName } from "../names.ts";
import { defaultAgentOf } from "../projects.ts";
import { askForIssue } from "../quick-create/ask.ts";
import { type ApiEnv, bodyOf, operatorOnly } from "./caller.ts";
import { projectFor } from "./issue-routes.ts";

const askSchema = z.strictObject({
  text: z.string().trim().min(1, "must say what the issue is about").max(60_000),
  agent: z.string().optional(),
  project: z.string().optional(),
});

export const quickCreateRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .post("/quick-creates", async (context) => {
    operatorOnly(context);
    const { bot } = context.var;
    const { text: words, agent, project } = await bodyOf(context, askSchema);
    const known = {
      involved: true,
      trusted: true,
      project: (await projectFor(context, undefined, project))?.name ?? null,
    };
    const { request } = await inTransaction(bot, async (tx) => {
      const thread = await saveThread(tx, newThread(localThread(`local:new-${randomUUID().slice(0, 13)}`), known));
      const name = chooseName(tx.config, agent ?? defaultAgentOf(bot, thread));
      const author = { author_kind: "person", author_id: OPERATOR.id, author_name: OPERATOR.name } as const;
      const comment = await insertComment(tx, thread.ref, { ...author, trusted: true, body: words });
      return askForIssue(tx, thread, comment, { speaker: OPERATOR, words, name });
    });
    return context.json(await quickCreateView(bot.db.sql, request), 202);
  })
  .get("/quick-creates/:id", async (context) => {
    operatorOnly(context);
    return context.json(await quickCreateView(context.var.bot.db.sql, z.uuid().parse(context.req.param("id"))));
  });

async function quickCreateView(sql: Sql, id: string | null): Promise<QuickCreateView> {
  const [view] = await sql<QuickCreateView>`
    select request as id, thread, agent, state, issue from quick_creates where request = ${id}`;
  if (!view) throw new UserError(`There is no quick create ${id}.`, { status: 404 });
  return view;
}
