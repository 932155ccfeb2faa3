import { Routes } from "discord.js";
import type { DiscordConfig } from "../../core/config/discord.ts";
import { UserError } from "../../core/errors.ts";
import { type Connector, type ConnectorContext, REQUEST_TIMEOUT_MS } from "../connector.ts";
import { formatMarkdown } from "../markdown/format.ts";
import { PlatformError } from "../platform-error.ts";
import { sweepUntilAborted } from "../sweep.ts";
import { createApi } from "./api.ts";
import { createCatchUp } from "./catch-up.ts";
import { createDirectory } from "./directory.ts";
import { createDispatch } from "./dispatch.ts";
import { download } from "./files.ts";
import { DIALECT } from "./format.ts";
import { holdGateway } from "./gateway.ts";
import { createInbound } from "./inbound.ts";
import { inspect } from "./inspect.ts";
import type { Link } from "./link.ts";
import { acknowledge, editStatus, findPost, openThread, sendPost } from "./outbound.ts";
import { createServers } from "./servers.ts";
import { idSchema } from "./shapes.ts";
import { readComments, readThread } from "./threads.ts";
import { accessOf } from "./trust.ts";

const STATUS_EDIT_MS = 3_000;

export function createDiscordConnector(config: DiscordConfig, context: ConnectorContext): Connector {
  const token = context.env.DISCORD_BOT_TOKEN?.replace(/^Bot\s+/i, "");
  if (!token) throw new UserError("Discord needs DISCORD_BOT_TOKEN, from the Bot page of its developer portal.");
  const api = createApi(token, config.api_url);
  const link: Link = {
    api,
    context,
    directory: createDirectory(api),
    servers: createServers(config, context),
    botId: "",
  };

  return {
    platform: "discord",
    bareNames: true,
    attaches: true,
    async connect() {
      const bot = await api.get(Routes.user(), idSchema).catch((error: unknown) => {
        if (!(error instanceof PlatformError && error.kind === "auth")) throw error;
        throw new UserError("Discord refused DISCORD_BOT_TOKEN. Reset it on the Bot page of the developer portal.");
      });
      link.botId = bot.id;
    },
    inspect: () => inspect(link, config),
    listen: (signal, onReady) => listen(link, config, token, signal, onReady),

    access: (person, source) => accessOf(person, source, config, link),
    readThread: (thread) => readThread(thread, link),
    readComments: (thread) => readComments(thread, link),
    download: (url) => download(url, api, config.api_url),

    format: (markdown) => formatMarkdown(markdown, DIALECT),
    post: (post) => sendPost(post, link),
    findPost: (post) => findPost(post, link),
    showsButtons: true,
    status: { minEditIntervalMs: STATUS_EDIT_MS, edit: (id, post) => editStatus(id, post, link) },
    acknowledge: (thread, commentId) => acknowledge(thread, commentId, link),
    openThread: (source, title, post) => openThread(source, title, post, link),
  };
}

async function listen(
  link: Link,
  config: DiscordConfig,
  token: string,
  signal: AbortSignal,
  onReady: () => void,
): Promise<void> {
  const { context } = link;
  const inbound = createInbound(link);
  const dispatch = createDispatch(link, inbound);
  const catchUp = createCatchUp(link, inbound, signal);

  // A gateway that stays down must not keep the bot from starting. Sweeps find what is said meanwhile.
  const impatience = setTimeout(() => {
    context.log.warn("Discord's gateway has not connected yet; still trying");
    onReady();
  }, REQUEST_TIMEOUT_MS).unref();

  // A resumed session replays what it missed, but a new login does not: each restarts the sweeps at once.
  let login = new AbortController();
  async function onEvent(name: string, data: unknown): Promise<void> {
    await dispatch(name, data);
    if (name !== "READY") return;
    clearTimeout(impatience);
    onReady();
    login.abort();
  }

  async function sweep(): Promise<void> {
    const stop = (): void => login.abort();
    signal.addEventListener("abort", stop, { once: true });
    while (!signal.aborted) {
      login = new AbortController();
      await sweepUntilAborted(catchUp, { intervalMs: config.poll, signal: login.signal, log: context.log });
    }
  }

  await Promise.all([holdGateway({ token, apiUrl: config.api_url, context, onEvent }, signal), sweep()]);
  clearTimeout(impatience);
}
