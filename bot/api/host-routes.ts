import { Hono } from "hono";
import { z } from "zod";
import { hostViews } from "../hosts/host-views.ts";
import { issueHostToken, revokeHostToken } from "../hosts/tokens.ts";
import { type ApiEnv, operatorOnly } from "./caller.ts";

const paramsSchema = z.object({
  name: z.string().regex(/^\w[\w.-]{0,63}$/, "must hold only letters, digits, ., - and _"),
});

export const hostRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/hosts", async (context) => {
    operatorOnly(context);
    return context.json(await hostViews(context.var.bot.db.sql));
  })
  .post("/hosts/:name/token", async (context) => {
    operatorOnly(context);
    const { name } = paramsSchema.parse(context.req.param());
    return context.json({ name, token: await issueHostToken(context.var.bot, name) });
  })
  .delete("/hosts/:name/token", async (context) => {
    operatorOnly(context);
    const { name } = paramsSchema.parse(context.req.param());
    await revokeHostToken(context.var.bot, name);
    return context.json({ name });
  });
