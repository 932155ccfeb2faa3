import { Hono } from "hono";
import { z } from "zod";
import { endAllLogins, issueLink } from "../page/logins.ts";
import { runByPrefix } from "../runs/find.ts";
import { type ApiEnv, bodyOf, operatorOnly } from "./caller.ts";

export const loginRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .post("/logins", async (context) => {
    operatorOnly(context);
    const { sql } = context.var.bot.db;
    const { run } = await bodyOf(context, z.strictObject({ run: z.string().optional() }));
    const destination = run === undefined ? "" : `&run=${(await runByPrefix(sql, run)).id}`;
    const { token, expiresAt } = await issueLink(sql);
    // In the fragment, the token reaches no proxy's log and no link preview's request.
    return context.json({ path: `/page/#login=${token}${destination}`, expiresAt });
  })
  .delete("/logins", async (context) => {
    operatorOnly(context);
    return context.json({ ended: await endAllLogins(context.var.bot.db.sql) });
  });
