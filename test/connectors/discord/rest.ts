import { createPostFaults, type startHttpServer } from "../../support/http-server.ts";
import type { createServer } from "./server.ts";

type Http = Awaited<ReturnType<typeof startHttpServer>>;

/** Discord's REST API and its file host. */
export function serveRest(http: Http, server: ReturnType<typeof createServer>, gatewayUrl: () => string) {
  const { guild, users, channels, messages } = server;
  const state = {
    token: "loopback.discord.token",
    requests: [] as string[],
    nonces: new Map<string, object>(),
    reactions: new Set<string>(),
    answeredClicks: new Set<string>(),
    files: new Map<string, Uint8Array>(),
    /** Addresses signed with any other value have lapsed. */
    signature: "first",
    maxUploadBytes: 10 * 2 ** 20,
    /** The flag is the Message Content Intent. */
    application: { id: users.bot.id, name: "Crewline", flags: 1 << 19 } as Record<string, unknown>,
    joined: [{ id: guild.id, name: guild.name, permissions: "309237746752" }],
  };
  const error = (c, status: number, code: number, message: string) => c.json({ code, message }, status);
  const faults = createPostFaults({
    rate_limit: (c) => c.json({ message: "You are being rate limited.", retry_after: 1 }, 429, { "retry-after": "1" }),
    refuse: (c) => error(c, 403, 50013, "Missing Permissions"),
  });

  function storeFile(filename: string, content: Uint8Array) {
    const id = server.newId();
    state.files.set(id, content);
    const path = `${http.url}/attachments/${id}/${encodeURIComponent(filename)}`;
    return Object.defineProperty({ id, filename }, "url", {
      enumerable: true,
      get: () => `${path}?hm=${state.signature}`,
    });
  }
  http.app.get("/attachments/:id/:name", (c) =>
    c.req.query("hm") === state.signature ? new Response(state.files.get(c.req.param("id")) as BodyInit) : c.notFound(),
  );

  const api = http.app.basePath("/api/v10");
  api.post(
    "/interactions/:id/:token/callback",
    (c) => state.answeredClicks.add(c.req.param("id")) && c.body(null, 204),
  );
  api.use(async (c, next) => {
    state.requests.push(`${c.req.method} ${c.req.path.replace("/api/v10", "")}`);
    return c.req.header("authorization") === `Bot ${state.token}` ? next() : error(c, 401, 0, "401: Unauthorized");
  });
  api.get("/users/:me", (c) => c.json(users.bot));
  api.get("/users/:me/guilds", (c) => c.json(state.joined));
  api.get("/applications/:me", (c) => c.json(state.application));
  api.get("/gateway/bot", (c) => {
    const session_start_limit = { total: 1000, remaining: 1000, reset_after: 0, max_concurrency: 1 };
    return c.json({ url: gatewayUrl(), shards: 1, session_start_limit });
  });

  const inGuild = (c) => [...channels.values()].filter(({ guild_id }) => guild_id === c.req.param("id"));
  const isActive = (channel) => channel.thread_metadata && !channel.thread_metadata.archived;
  api.get("/guilds/:id", (c) => c.json(guild));
  api.get("/guilds/:id/channels", (c) => c.json(inGuild(c).filter((channel) => !channel.thread_metadata)));
  api.get("/guilds/:id/threads/active", (c) => c.json({ threads: inGuild(c).filter(isActive) }));
  api.get("/guilds/:id/members/:user", (c) => {
    const roles = server.rolesOf.get(c.req.param("user"));
    return roles ? c.json({ roles }) : error(c, 404, 10007, "Unknown Member");
  });

  api.use("/channels/:id/*", async (c, next) => {
    const channel = channels.get(c.req.param("id"));
    if (!channel) return error(c, 404, 10003, "Unknown Channel");
    if (channel.broken) return c.text("Bad Gateway", 502);
    return channel.hidden ? error(c, 403, 50001, "Missing Access") : next();
  });
  const channelOf = (c) => channels.get(c.req.param("id"));
  const messageOf = (c, id = c.req.param("message")) =>
    messages.find((message) => message.id === id && message.channel_id === c.req.param("id"));
  const withMessage = (answer) => (c) =>
    messageOf(c) ? answer(c, messageOf(c)) : error(c, 404, 10008, "Unknown Message");

  api.get("/channels/:id", (c) => c.json(channelOf(c)));
  api.get("/channels/:id/threads/archived/public", (c) => {
    const archivedAt = (thread) => thread.thread_metadata?.archive_timestamp;
    const threads = [...channels.values()]
      .filter((thread) => thread.parent_id === c.req.param("id") && archivedAt(thread) < (c.req.query("before") ?? "9"))
      .sort((a, b) => archivedAt(b).localeCompare(archivedAt(a)));
    return c.json({ threads: threads.slice(0, 2), has_more: threads.length > 2 });
  });
  api.get("/channels/:id/messages", (c) => {
    const { after, before, limit = "50" } = c.req.query();
    const found = messages
      .filter(({ id, channel_id }) => channel_id === c.req.param("id") && id > (after ?? "") && id < (before ?? "a"))
      .sort((a, b) => a.id.localeCompare(b.id));
    return c.json((after ? found.slice(0, Number(limit)) : found.slice(-Number(limit))).reverse());
  });
  api.get(
    "/channels/:id/messages/:message",
    withMessage((c, message) => c.json(message)),
  );
  api.put(
    "/channels/:id/messages/:message/reactions/:emoji/:me",
    withMessage((c, { id }) => state.reactions.add(id) && c.body(null, 204)),
  );
  api.patch(
    "/channels/:id/messages/:message",
    withMessage(async (c, message) => {
      Object.assign(message, await c.req.json(), { edited_timestamp: new Date().toISOString() });
      server.pushMessage("MESSAGE_UPDATE", message);
      return c.json(message);
    }),
  );
  api.post(
    "/channels/:id/messages/:message/threads",
    withMessage(async (c, { id }) => {
      const { name } = await c.req.json();
      if (channelOf(c).noThreads) return error(c, 403, 50013, "Missing Permissions");
      if (channels.has(id)) return error(c, 400, 160004, "A thread has already been created for this message");
      if (!name || name.length > 100) return error(c, 400, 50035, "Invalid Form Body");
      return c.json(server.addThread(channelOf(c), { id, name }));
    }),
  );
  api.post("/channels/:id/threads", async (c) => {
    const { name, message } = await c.req.json();
    const thread = server.addThread(channelOf(c), { name });
    server.say(thread, message.content, { id: thread.id, by: users.bot });
    return c.json(thread);
  });

  api.post("/channels/:id/messages", (c) =>
    faults.answerPost(c, async () => {
      const isForm = c.req.header("content-type")?.startsWith("multipart");
      const { payload_json, ...uploads }: any = isForm ? await c.req.parseBody() : { payload_json: await c.req.text() };
      const { content, nonce, enforce_nonce, message_reference, ...more } = JSON.parse(payload_json);
      if (content.length > 2000 || nonce?.length > 25) return error(c, 400, 50035, "Invalid Form Body");
      if (enforce_nonce && state.nonces.has(nonce)) return c.json(state.nonces.get(nonce));

      const attachments: object[] = [];
      for (const file of Object.values<File>(uploads)) {
        if (file.size > state.maxUploadBytes) return error(c, 413, 40005, "Request entity too large");
        attachments.push(storeFile(file.name, new Uint8Array(await file.arrayBuffer())));
      }
      const replyTo = message_reference && messageOf(c, message_reference.message_id);
      const message = server.say(channelOf(c), content, { ...more, by: users.bot, replyTo, attachments });
      state.nonces.set(nonce, message);
      return c.json(message);
    }),
  );

  return Object.assign(state, { storeFile, failNextPost: faults.failNextPost });
}
