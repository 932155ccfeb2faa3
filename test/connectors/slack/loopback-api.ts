import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { createPostFaults, type LoopbackContext, pageOf, startHttpServer } from "../../support/http-server.ts";
import { createPushes } from "./loopback-pushes.ts";

export const BOT_TOKEN = "xoxb-1111-loopback-bot-token";
export const APP_TOKEN = "xapp-1-loopback-app-token";

const manifest = parse(readFileSync(new URL("../../../deploy/slack-app-manifest.yaml", import.meta.url), "utf8"));

const SCOPE_NEEDED: Record<string, string> = {
  "chat.postMessage": "chat:write",
  "chat.update": "chat:write",
  "conversations.history": "channels:history",
  "conversations.list": "channels:read",
  "conversations.replies": "channels:history",
  "files.completeUploadExternal": "files:write",
  "files.getUploadURLExternal": "files:write",
  "files.info": "files:read",
  "reactions.add": "reactions:write",
  "usergroups.list": "usergroups:read",
  "users.conversations": "channels:read",
  "users.info": "users:read",
};

const USERS: Record<string, object> = {
  UADA: { team_id: "T1", real_name: "Ada Lovelace", profile: { display_name: "ada" } },
  UBOB: { team_id: "T1", real_name: "Bob", profile: { display_name: "" } },
  UGUEST: { team_id: "T1", is_restricted: true },
  USINGLE: { team_id: "T1", is_ultra_restricted: true },
  UGONE: { team_id: "T1", deleted: true },
  UPARTNER: { team_id: "T2" },
  USTRANGER: { is_stranger: true },
  WCOLLEAGUE: { team_id: "T3", enterprise_user: { teams: ["T3", "T1"] } },
};

/** Slack's Web API as far as Crewline uses it, for an app made from the manifest in deploy/. */
export async function startSlackApi(withoutScopes: string[]) {
  const http = await startHttpServer();
  const pushes = createPushes(http.server);
  const scopes = (manifest.oauth_config.scopes.bot as string[]).filter((scope) => !withoutScopes.includes(scope));
  const faults = createPostFaults({
    rate_limit: (c) => c.json({ ok: false, error: "ratelimited" }, 429, { "retry-after": "1" }),
    refuse: (c) => c.json({ ok: false, error: "is_archived" }),
  });
  const state = {
    tokens: [BOT_TOKEN, APP_TOKEN],
    /** The conversations that the bot is in. */
    channels: ["C1", "C2", "D1"],
    messages: [] as any[],
    files: new Map<string, { name: string; content?: Uint8Array }>(),
    calls: [] as { method: string; args: any }[],
    /** As for an app distributed outside the Marketplace: each read of a thread is followed by a refused one. */
    rationed: false,
    /** Answers that replace a method's next ones. */
    planned: {} as Record<string, ((c: LoopbackContext) => Response)[]>,
  };

  let lastMicros = 0;
  function nextTs(agoMs = 0) {
    lastMicros = Math.max(lastMicros + 1, Date.now() * 1000);
    return String(lastMicros - agoMs * 1000).replace(/\d{6}$/, ".$&");
  }

  function store(fields: object) {
    const message: any = { type: "message", ts: nextTs(), ...fields };
    state.messages.push(message);
    state.messages.sort((a, b) => a.ts - b.ts);
    return message;
  }

  function storeOwn(fields: object) {
    const message = store({ user: "UBOT", bot_id: "BBOT", ...fields });
    void pushes.event(message);
    return message;
  }

  const find = (channel: string, ts: string) => state.messages.find((m) => m.channel === channel && m.ts === ts);
  const replies = (channel: string, ts: string) =>
    state.messages.filter((m) => m.channel === channel && m.thread_ts === ts && m.ts !== ts);
  const fileOf = (id: string) => {
    const { name } = state.files.get(id)!;
    return { id, name, url_private: `${http.url}/files-pri/${id}/${encodeURIComponent(name)}` };
  };

  function listed({ channel, metadata, ...message }: any, args: any) {
    const thread = replies(channel, message.ts);
    const summary = thread.length && {
      thread_ts: message.ts,
      reply_count: thread.length,
      latest_reply: thread.at(-1).ts,
    };
    return { ...message, ...summary, metadata: args.include_all_metadata === "true" ? metadata : undefined };
  }

  function page(field: string, all: any[], args: any, first: any[] = []) {
    const { items, next } = pageOf(all, args.cursor, { gaps: true });
    return { [field]: [...first, ...items], response_metadata: { next_cursor: next ?? "" } };
  }

  function contentError({ text = "", blocks = [] }: any) {
    if (text.length > 40_000) return { error: "msg_too_long" };
    const markdown = blocks.map((block: any) => (block.type === "markdown" ? block.text : "")).join("");
    if (markdown.length > 12_000) return { error: "msg_blocks_too_long" };
    // Each heading becomes a block of its own.
    return markdown.match(/^#+ /gm)?.length > 50 ? { error: "invalid_blocks" } : undefined;
  }

  const methods: Record<string, (args: any) => object> = {
    "auth.test": () => ({ user_id: "UBOT", bot_id: "BBOT", team_id: "T1", url: "https://acme.slack.com/" }),
    "apps.connections.open": () => ({ url: http.url.replace("http", "ws") }),
    "users.info": ({ user }) => (USERS[user] ? { user: USERS[user] } : { error: "user_not_found" }),
    "usergroups.list": () => ({ usergroups: [{ id: "SONCALL", users: ["UADA"] }] }),
    "users.conversations": (args) =>
      page(
        "channels",
        state.channels.map((id) => ({ id })),
        args,
      ),
    "conversations.list": () => ({
      channels: ["COTHER", ...state.channels].map((id) => ({ id, is_member: id !== "COTHER" })),
    }),
    "conversations.history"(args) {
      const isTop = (m: any) => m.channel === args.channel && (!m.thread_ts || m.subtype === "thread_broadcast");
      const found = state.messages.filter((m) => isTop(m) && +m.ts > +(args.oldest ?? 0));
      return page(
        "messages",
        found.reverse().map((m) => listed(m, args)),
        args,
      );
    },
    "conversations.replies"(args) {
      const first = find(args.channel, args.ts);
      if (!first) return { error: "thread_not_found" };
      const found = replies(args.channel, args.ts).filter((m) => +m.ts > +(args.oldest ?? 0));
      return page(
        "messages",
        found.map((m) => listed(m, args)),
        args,
        [listed(first, args)],
      );
    },
    "chat.postMessage"({ username, icon_emoji, icon_url, unfurl_links, unfurl_media, ...fields }) {
      // A message with a name of its own has no `user`.
      const named = { subtype: "bot_message", user: undefined, username, icon: icon_emoji ?? icon_url };
      const look = username && scopes.includes("chat:write.customize") && named;
      return contentError(fields) ?? { ts: storeOwn({ ...fields, ...look }).ts };
    },
    "chat.update"({ channel, ts, ...fields }) {
      const message = find(channel, ts);
      if (!message) return { error: "message_not_found" };
      if (Buffer.byteLength(fields.text) > 4000) return { error: "msg_too_long" };
      return contentError(fields) ?? { ts: Object.assign(message, fields).ts };
    },
    "reactions.add"({ channel, timestamp, name }) {
      const message = find(channel, timestamp);
      if (!message || message.reactions) return { error: message ? "already_reacted" : "message_not_found" };
      message.reactions = [{ name }];
      return {};
    },
    "files.info": ({ file }) => ({ file: fileOf(file) }),
    "files.getUploadURLExternal"({ filename }) {
      const id = `F${state.files.size}`;
      state.files.set(id, { name: filename });
      return { file_id: id, upload_url: `${http.url}/upload/${id}` };
    },
    "files.completeUploadExternal"({ files, channel_id, thread_ts, blocks }) {
      storeOwn({ channel: channel_id, thread_ts, text: "", blocks, files: files.map(({ id }: any) => fileOf(id)) });
      return { files };
    },
  };

  http.app.post("/api/:method", async (c) => {
    const method = c.req.param("method");
    const args: any = await c.req.parseBody();
    for (const field of ["blocks", "metadata", "files"]) if (args[field]) args[field] = JSON.parse(args[field]);
    state.calls.push({ method, args });
    const answer = (result: object) =>
      c.json({ ok: !("error" in result), ...result }, 200, { "x-oauth-scopes": scopes.join() });

    const planned = state.planned[method]?.shift();
    if (planned) return planned(c);
    const token = method === "apps.connections.open" ? APP_TOKEN : BOT_TOKEN;
    if (c.req.header("authorization") !== `Bearer ${token}`) return answer({ error: "invalid_auth" });
    if (!state.tokens.includes(token)) return answer({ error: "token_revoked" });
    if (!methods[method]) return answer({ error: "unknown_method" });
    const needed = SCOPE_NEEDED[method];
    if (needed && !scopes.includes(needed)) return answer({ error: "missing_scope", needed });
    if (args.channel && !state.channels.includes(args.channel)) return answer({ error: "not_in_channel" });
    if (state.rationed && method === "conversations.replies")
      state.planned[method] = [(c) => c.json({ ok: false, error: "ratelimited" }, 429, { "retry-after": "60" })];
    const run = () => answer(methods[method]!(args));
    return method === "chat.postMessage" ? faults.answerPost(c, run) : run();
  });
  http.app.post("/upload/:id", async (c) => {
    state.files.get(c.req.param("id"))!.content = new Uint8Array(
      await ((await c.req.parseBody()).body as File).arrayBuffer(),
    );
    return c.text("OK");
  });
  http.app.get("/files-pri/:id/:name", (c) =>
    c.req.header("authorization") === `Bearer ${BOT_TOKEN}` && scopes.includes("files:read")
      ? new Response(state.files.get(c.req.param("id"))!.content as Uint8Array<ArrayBuffer>)
      : c.redirect("/signin"),
  );

  return { url: http.url, close: http.close, state, pushes, faults, nextTs, store, find, replies, fileOf };
}
