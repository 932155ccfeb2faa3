import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { z } from "zod";
import { PlatformError } from "../../connectors/platform-error.ts";
import { UserError } from "../../core/errors.ts";
import type { Settings } from "../../core/settings.ts";
import { DatabaseOutage } from "../../queue/outage.ts";
import type { Bot } from "../bot.ts";
import { bearerOf, isSameToken } from "../hosts/tokens.ts";
import { monitoringRoutes } from "../monitoring/monitoring-routes.ts";
import { pageRoutes } from "../page/page-routes.ts";
import { activeRun } from "../runs/find.ts";
import { autopilotRoutes } from "./autopilot-routes.ts";
import type { ApiEnv } from "./caller.ts";
import { commentRoutes } from "./comment-routes.ts";
import { hostRoutes } from "./host-routes.ts";
import { inboxRoutes } from "./inbox-routes.ts";
import { issueRoutes } from "./issue-routes.ts";
import { loginRoutes } from "./login-routes.ts";
import { memoryRoutes } from "./memory-routes.ts";
import { pullRoutes } from "./pull-routes.ts";
import { quickCreateRoutes } from "./quick-create-routes.ts";
import { reviewRoutes } from "./review-routes.ts";
import { runRoutes } from "./run-routes.ts";
import { threadRoutes } from "./thread-routes.ts";
import { usageRoutes } from "./usage-routes.ts";
import { wakeupRoutes } from "./wakeup-routes.ts";

/** Room for the largest attachment in base64. */
const MAX_API_BODY_MIB = 40;
/** GitHub's own limit; the other platforms send less. */
const MAX_WEBHOOK_BODY_MIB = 25;

/** Answers an API request with the rights of a run that is active on that host. */
export type RunApi = (
  run: string,
  host: string,
  request: { method: string; path: string; body?: unknown },
) => Promise<{ status: number; body: unknown }>;

export function createApp(bot: Bot, settings: Settings, isReady: () => boolean): { app: Hono<ApiEnv>; runApi: RunApi } {
  const app = new Hono<ApiEnv>();

  app.route("/", monitoringRoutes(bot, settings, isReady));
  app.route("/", pageRoutes(bot));

  app.post("/webhooks/:platform{github|slack|linear}", limit(MAX_WEBHOOK_BODY_MIB), (context) => {
    const platform = context.req.param("platform");
    if (!bot.connectors.find(platform)?.webhook)
      return isReady() ? context.notFound() : context.json({ error: "Starting." }, 503);
    return bot.connectors.ready(platform).webhook?.(context.req.raw) ?? context.notFound();
  });

  app.use("/api/*", (context, next) => {
    if (!context.env.run && !isSameToken(bearerOf(context.req.header("authorization")), settings.adminToken)) {
      throw new UserError("The admin token is missing or wrong. Set CREWLINE_ADMIN_TOKEN to the bot's.", {
        status: 401,
      });
    }
    context.set("bot", bot);
    return next();
  });
  app.use("/api/*", limit(MAX_API_BODY_MIB));
  for (const routes of [
    commentRoutes,
    threadRoutes,
    issueRoutes,
    runRoutes,
    hostRoutes,
    loginRoutes,
    pullRoutes,
    reviewRoutes,
    usageRoutes,
    memoryRoutes,
    autopilotRoutes,
    wakeupRoutes,
    quickCreateRoutes,
    inboxRoutes,
  ])
    app.route("/api", routes);

  app.notFound((context) => context.json({ error: "There is no such route." }, 404));
  app.onError((error, context) => {
    const { status, message } = explain(error);
    const { run } = context.env;
    if (status === 500)
      bot.log.error({ err: error, run: run?.id, thread: run?.thread, path: context.req.path }, "a request failed");
    return context.json({ error: bot.redactor.redact(message) }, status);
  });

  const runApi: RunApi = async (id, host, { method, path, body }) => {
    const run = await activeRun(bot.db.sql, id, host);
    const url = new URL(path, "http://bot");
    if (!url.pathname.startsWith("/api/")) throw new UserError("There is no such route.");
    const response = await app.fetch(
      new Request(url, { method, body: method === "GET" ? undefined : JSON.stringify(body) }),
      { run },
    );
    return { status: response.status, body: await response.json() };
  };
  return { app, runApi };
}

function limit(mebibytes: number): ReturnType<typeof bodyLimit> {
  return bodyLimit({
    maxSize: mebibytes * 2 ** 20,
    onError: (context) => context.json({ error: `The request is over ${mebibytes} MiB.` }, 413),
  });
}

function explain(error: Error): { status: UserError["status"] | 500; message: string } {
  if (error instanceof UserError) return error;
  if (error instanceof z.ZodError) {
    return {
      status: 400,
      message: error.issues
        .slice(0, 20)
        .map(({ path, message }) => `${path.join(".") || "body"}: ${message}`)
        .join("; "),
    };
  }
  if (error instanceof DatabaseOutage) return { status: 503, message: "The database is unavailable. Try again later." };
  if (error instanceof PlatformError) return { status: error.kind === "not_found" ? 404 : 502, message: error.message };
  return { status: 500, message: "The bot could not do that. Its log has the cause; try again." };
}
