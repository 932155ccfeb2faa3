import { createDiscordConnector } from "../../../connectors/discord/discord-connector.ts";
import { splitKey } from "../../../connectors/discord/post-keys.ts";
import { discordSchema } from "../../../core/config/discord.ts";
import { idOf } from "../../../core/refs.ts";
import { startHttpServer } from "../../support/http-server.ts";
import type { LoopbackPlatform } from "../loopback.ts";
import { createGateway } from "./gateway.ts";
import { serveRest } from "./rest.ts";
import { createServer } from "./server.ts";

/** Discord on a loopback server. Its member is trusted through the role `developers`. */
export async function startDiscord() {
  const http = await startHttpServer();
  let pushing = true;
  const gateway = createGateway(http.server, http.url, () => {
    const all = [...channels.values()].filter(({ guild_id }) => guild_id === guild.id);
    const threads = all.filter(({ thread_metadata }) => thread_metadata && !thread_metadata.archived);
    const session = { session_id: "session", resume_gateway_url: gateway.url, application: { id: users.bot.id } };
    return [
      ["READY", { ...session, user: users.bot, guilds: [{ id: guild.id, unavailable: true }] }],
      ["GUILD_CREATE", { ...guild, channels: all.filter(({ thread_metadata }) => !thread_metadata), threads }],
    ];
  });
  const server = createServer((name, data) => pushing && gateway.dispatch(name, data));
  const { guild, users, channels, messages, general } = server;
  const rest = serveRest(http, server, () => gateway.url);

  const messageOf = (id: string) => messages.find((message) => message.id === id);
  const written = (text: string, mention?: boolean) => (mention ? `<@${users.bot.id}> ${text}` : text);
  /** A person who wants to write in a thread that does not exist yet opens it. */
  const threadOf = (thread: string) =>
    channels.get(idOf(thread)) ?? server.addThread(general, { id: idOf(thread), name: "opened by a person" });
  const config: Record<string, unknown> = { api_url: http.url, trusted_roles: [server.roles.developers.id] };

  const platform = {
    config,
    env: { DISCORD_BOT_TOKEN: rest.token },
    tokenVariable: "DISCORD_BOT_TOKEN",
    createConnector: (context) => createDiscordConnector(discordSchema.parse(config), context),

    async mention(text, { by = "member", agoMs } = {}) {
      const { id } = server.say(general, written(text, true), { by: users[by], agoMs });
      return { thread: `discord:${id}`, commentId: id };
    },
    comment: async (thread, text, { by = "member", mention } = {}) =>
      server.say(threadOf(thread), written(text, mention), { by: users[by] }).id,
    async edit(_thread, id, text, { mention } = {}) {
      const change = { content: written(text, mention), edited_timestamp: new Date().toISOString() };
      server.pushMessage("MESSAGE_UPDATE", Object.assign(messageOf(id), change));
    },
    async remove(_thread, id) {
      const [{ channel_id }] = messages.splice(messages.indexOf(messageOf(id)), 1);
      gateway.dispatch("MESSAGE_DELETE", { id, channel_id, guild_id: channels.get(channel_id).guild_id });
    },
    attach: async (thread, { name, content }) =>
      server.say(threadOf(thread), "", { attachments: [rest.storeFile(name, content)] }).id,

    posts: (thread) =>
      messages
        .filter(({ channel_id, author }) => channel_id === idOf(thread) && author === users.bot)
        .map(({ id, content }) => ({ id, text: splitKey(content).text })),
    acknowledged: (thread, commentId) => rest.reactions.has(commentId ?? idOf(thread)),
    pings(text) {
      const { allowed_mentions: allowed } = messages.find(({ content }) => splitKey(content).text === text);
      if (!allowed || allowed.parse.length > 0) return /@everyone|@here|<@/.test(text);
      return allowed.users.some((id) => text.includes(`<@${id}>`));
    },

    failNextPost: rest.failNextPost,
    disown: (_thread, id) => void Object.assign(messageOf(id), { author: users.outsider }),
    revokeToken() {
      rest.token = "revoked";
    },
    setPush(on) {
      pushing = on;
    },
    close: http.close,
  } satisfies LoopbackPlatform;

  /** Clicks the first button of a message. Gives the click's id. */
  function click(messageId: string, by = users.member) {
    const message = messageOf(messageId);
    const { guild_id, type } = channels.get(message.channel_id);
    const id = server.newId();
    gateway.dispatch("INTERACTION_CREATE", {
      ...{ id, type: 3, token: "click-token", application_id: users.bot.id, entitlements: [], message, guild_id },
      ...{
        channel_id: message.channel_id,
        channel: { id: message.channel_id, type },
        authorizing_integration_owners: {},
      },
      ...(guild_id ? { member: { user: by, roles: server.rolesOf.get(by.id), permissions: "0" } } : { user: by }),
      data: { component_type: 2, custom_id: message.components[0].components[0].custom_id },
    });
    return id;
  }

  return { ...platform, ...server, gateway, rest, messageOf, threadOf, written, click };
}
