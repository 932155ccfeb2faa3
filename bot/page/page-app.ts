import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { secureHeaders } from "hono/secure-headers";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import { PACKAGE_ROOT } from "../../core/package.ts";
import { type ApiContext, type ApiEnv, bodyOf } from "../api/caller.ts";
import type { Bot } from "../bot.ts";
import { hashOf } from "../hosts/tokens.ts";
import { dataRoutes } from "./data-routes.ts";
import { endSession, isLive, redeemLink, SESSION_SECONDS, type Session } from "./logins.ts";

/** What `npm run build:page` makes of `browser/`. None of it holds any data. */
const FILES = [
  { path: "/", name: "index.html", type: "text/html" },
  { path: "/main.js", name: "main.js", type: "text/javascript" },
  { path: "/page.css", name: "page.css", type: "text/css" },
  { path: "/icon.svg", name: "icon.svg", type: "image/svg+xml" },
];

const headers = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    // The browser then refuses to parse any string as HTML.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: ["'none'"],
  },
  strictTransportSecurity: false,
});

const loginSchema = z.strictObject({ token: z.string() });

/** The run page. Its session is checked nowhere else, so it opens nothing but these routes. */
export function createPageApp(bot: Bot): Hono<ApiEnv> {
  const { sql } = bot.db;
  const app = new Hono<ApiEnv>();
  app.use(headers, (context, next) => {
    context.set("bot", bot);
    context.header("cache-control", "no-store");
    return next();
  });

  for (const { path, name, type } of FILES) {
    app.get(`/page${path}`, async (context) =>
      context.body(await readFile(join(PACKAGE_ROOT, "dist/page", name), "utf8"), 200, {
        "content-type": `${type}; charset=utf-8`,
      }),
    );
  }

  app.post("/page/session", bodyLimit({ maxSize: 1024, onError: refuseLink }), async (context) => {
    const { token } = await bodyOf(context, loginSchema);
    const session = (await redeemLink(sql, token, keyOf(context))) ?? refuseLink();
    setCookie(context, cookieName(session.key), session.cookie, { ...cookieOptions(context), maxAge: SESSION_SECONDS });
    return context.json({});
  });
  app.delete("/page/session", async (context) => {
    await endSession(sql, sessionOf(context));
    deleteCookie(context, cookieName(keyOf(context)), cookieOptions(context));
    return context.json({});
  });

  app.use("/page/data/*", async (context, next) =>
    (await isLive(sql, sessionOf(context))) ? next() : refuseSession(),
  );
  app.route("/page/data", dataRoutes);

  // The bot's own app words failures.
  return app.onError((error) => {
    throw error;
  });
}

function sessionOf(context: ApiContext): Session {
  const key = keyOf(context);
  return { key, cookie: getCookie(context, cookieName(key)) ?? refuseSession() };
}

function keyOf(context: ApiContext): string {
  return context.req.header("crewline-key") || refuseSession();
}

/** Workspaces on different ports of one machine share its cookies, so each needs its own name. */
function cookieName(key: string): string {
  return `crewline_${hashOf(key).slice(0, 8)}`;
}

/** Behind a proxy, only the browser knows whether it uses HTTPS. */
function cookieOptions(context: ApiContext): { httpOnly: true; sameSite: "Strict"; secure: boolean } {
  return { httpOnly: true, sameSite: "Strict", secure: context.req.header("origin")?.startsWith("https:") ?? false };
}

function refuseSession(): never {
  throw new UserError("You are not logged in. Run `crewline open` for a link.", { status: 401 });
}

function refuseLink(): never {
  throw new UserError("This link has expired or was already used. Run `crewline open` for a new one.", { status: 401 });
}
