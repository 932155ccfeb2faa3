import { Hono } from "hono";
import { UserError } from "../../core/errors.ts";
import type { Settings } from "../../core/settings.ts";
import type { Bot } from "../bot.ts";
import { bearerOf, isSameToken } from "../hosts/tokens.ts";

export function monitoringRoutes(bot: Bot, { adminToken, metricsToken }: Settings, isReady: () => boolean): Hono {
  return (
    new Hono()
      // Asks nothing of the database, since a restart would not bring that back.
      .get("/livez", (context) => context.json({ alive: true }))
      .get("/healthz", async (context) => {
        const healthy = isReady() && (await bot.db.sql`select`.then(Boolean, () => false));
        return context.json({ ready: healthy }, healthy ? 200 : 503);
      })
      .get("/metrics", (context) => {
        const given = bearerOf(context.req.header("authorization"));
        if ([adminToken, metricsToken].some((token) => token && isSameToken(given, token))) return bot.metrics.scrape();
        throw new UserError("Send CREWLINE_METRICS_TOKEN or the admin token as a bearer token.", { status: 401 });
      })
  );
}
