import { Hono } from "hono";
import { z } from "zod";
import type { InboxItemView } from "../../core/protocol/automation-api.ts";
import { everyIdOf } from "../people.ts";
import { type ApiEnv, bodyOf, limitOf, operatorOnly } from "./caller.ts";

type Item = Omit<InboxItemView, "id" | "at"> & { id: number; created_at: Date };

const settleSchema = z.strictObject({ ids: z.array(z.string().regex(/^\d{1,15}$/, "must be an item's number")) });

export const inboxRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/inbox", async (context) => {
    operatorOnly(context);
    const { db, config } = context.var.bot;
    const person = context.req.query("person")?.trim().replace(/^@/, "");
    const ids = person ? everyIdOf(config.current, person) : [];
    const items = await db.sql<Item>`
      select * from inbox where settled_at is null and (${!person} or lower(person) = any(${ids}::text[]))
      order by id desc limit ${limitOf(context, 100)}`;
    return context.json(items.map(itemView));
  })
  .post("/inbox/settle", async (context) => {
    operatorOnly(context);
    const { ids } = await bodyOf(context, settleSchema);
    const items = await context.var.bot.db.sql<Item>`
      update inbox set settled_at = now() where id = any(${ids}::bigint[]) and settled_at is null returning *`;
    return context.json(items.map(itemView));
  });

function itemView({ id, person, kind, thread, text, created_at }: Item): InboxItemView {
  return { id: String(id), person, kind, thread, text, at: created_at.toISOString() };
}
