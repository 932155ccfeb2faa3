import { Hono } from "hono";
import type { ApiEnv } from "../api/caller.ts";
import type { Bot } from "../bot.ts";

/** Loads the run page when it is first asked for. Addresses are relative, so a proxy may serve it under any path. */
export function pageRoutes(bot: Bot): Hono {
  let page: Promise<Hono<ApiEnv>> | undefined;
  return new Hono()
    .on("GET", ["/", "/page"], (context) => context.redirect("page/"))
    .all("/page/*", async (context) => {
      page ??= import("./page-app.ts").then(({ createPageApp }) => createPageApp(bot));
      return (await page).fetch(context.req.raw);
    });
}
