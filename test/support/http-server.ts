import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer, type HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";

export type LoopbackContext = Context<{ Bindings: HttpBindings }>;

/** Serves on a free port of 127.0.0.1. Add routes to `app` before the first request, and WebSockets to `server`. */
export async function startHttpServer() {
  const app = new Hono<{ Bindings: HttpBindings }>();
  const server = createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false }) as Server;
  // On a busy machine, closing an idle connection can race with the client's next request on it.
  server.keepAliveTimeout = 0;
  const sockets = new Set<{ destroy(): void }>();
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  await once(server.listen(0, "127.0.0.1"), "listening");

  async function close() {
    const closed = new Promise((resolve) => server.close(resolve));
    for (const socket of sockets) socket.destroy();
    await closed;
  }
  return { app, server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/**
 * `rate_limit` and `refuse` store nothing. The others store the post first: `server_error` then answers 502,
 * `drop` closes the connection and `hang` never answers.
 */
export type PostFault = "rate_limit" | "refuse" | "server_error" | "drop" | "hang";

type Answer = (c: LoopbackContext) => Response | Promise<Response>;

/** `answers` are the platform's own ways to say no. A rate limit should ask for a wait of one second. */
export function createPostFaults(answers: Record<"rate_limit" | "refuse", Answer>) {
  const planned: PostFault[] = [];
  return {
    failNextPost(fault: PostFault) {
      planned.push(fault);
    },
    /** Wraps the route that takes the bot's posts. `store` keeps the post and gives the usual answer. */
    async answerPost(c: LoopbackContext, store: Answer): Promise<Response> {
      const fault = planned.shift();
      if (fault === "rate_limit" || fault === "refuse") return answers[fault](c);
      const usual = await store(c);
      if (!fault) return usual;
      if (fault === "server_error") return c.text("Bad Gateway", 502);
      const { socket } = c.env.incoming;
      if (fault === "drop") socket.destroy();
      else await new Promise((resolve) => socket.once("close", resolve));
      return RESPONSE_ALREADY_SENT;
    },
  };
}

/** A run with thousands of messages raises it to a real platform's. */
export const paging = { size: 5 };

/**
 * One page of a list, kept short so that every list of some length is paged. `cursor` is an earlier page's `next`.
 * With `gaps` the second page is empty, though more follow.
 */
export function pageOf<Item>(items: Item[], cursor?: string | null, { size = paging.size, gaps = false } = {}) {
  const page = Number(cursor || 0);
  if (gaps && page === 1) return { items: [] as Item[], next: "2" };
  const start = (gaps && page > 1 ? page - 1 : page) * size;
  return { items: items.slice(start, start + size), next: start + size < items.length ? String(page + 1) : undefined };
}
