import { setTimeout as delay } from "node:timers/promises";
import { splitKey } from "../../connectors/discord/post-keys.ts";
import { startDiscord } from "../connectors/discord/loopback.ts";
import { startGitHub } from "../connectors/github/loopback-github.ts";
import { startLinear } from "../connectors/linear/loopback.ts";
import type { LoopbackPlatform } from "../connectors/loopback.ts";
import { startLoopbackSlack } from "../connectors/slack/loopback-slack.ts";
import type { GitRemote } from "../support/git-remote.ts";
import { paging } from "../support/http-server.ts";
import { portOf, startProxy } from "./proxy.ts";

export interface SeenPost {
  thread: string;
  text: string;
  /** The key that Crewline marked it with. */
  key: string;
}

export type PushFault = "duplicate" | "reorder" | "drop";
export type Platform = Awaited<ReturnType<typeof unreliable>>;

/** Slack's sweep keeps to Slack's rate limit, which a shorter interval would use up. */
const POLL = "8s";
const PAGE_SIZE = 100;

/** The four platforms, each behind a proxy. Webhooks go to `botUrl()`, and like GitHub's are never sent again. */
export async function startPlatforms(botUrl: () => string, remote: GitRemote) {
  paging.size = PAGE_SIZE;
  const slack = await startLoopbackSlack();
  const github = await startGitHub({
    login: "app",
    pageSize: PAGE_SIZE,
    repos: [{ name: "acme/shop", private: true, remote }],
  });
  const linear = await startLinear({ app: true, webhooks: true });
  const discord = await startDiscord();

  const platforms = {
    slack: await unreliable(slack, () =>
      slack.api.state.messages
        .filter(({ bot_id }) => bot_id === "BBOT")
        .map(({ channel, thread_ts, text, blocks, metadata }) => ({
          thread: `slack:${channel}/${thread_ts}`,
          text: blocks?.[0]?.text ?? text,
          key: metadata.event_payload.key,
        })),
    ),
    github: await unreliable(github, () =>
      github.store.comments
        .filter(({ user }) => user === github.logins.account)
        .map(({ issue, body }) => ({ thread: github.refOf(issue), text: body, key: body.split("\n").at(-1)! })),
    ),
    linear: await unreliable(linear, () =>
      linear.db.comments
        .filter(({ user }) => user === linear.users.bot)
        .map(({ issue, body, id }) => ({ thread: linear.refOf(issue), text: body, key: id })),
    ),
    discord: await unreliable(discord, () =>
      discord.messages
        .filter(({ author }) => author === discord.users.bot)
        .map(({ channel_id, content }) => ({ thread: `discord:${channel_id}`, ...splitKey(content) }) as SeenPost),
    ),
  };

  const { send } = slack.api.pushes;
  slack.api.pushes.send = (...push) => new Promise((acked) => platforms.slack.push(() => send(...push).then(acked)));
  const { dispatch } = discord.gateway;
  discord.gateway.dispatch = (...push) => platforms.discord.push(() => dispatch(...push));
  for (const name of ["github", "linear"] as const) {
    platforms[name].loopback.sendWebhooksTo!(async (request) => {
      const init = { method: "POST", headers: request.headers, body: await request.text() };
      const deliver = () => fetch(`${botUrl()}/webhooks/${name}`, init).then((response) => response.text());
      platforms[name].push(() => deliver().catch(() => {}));
      return new Response();
    });
  }
  platforms.slack.dropSockets = () => {
    for (const socket of slack.api.pushes.sockets) socket.terminate();
  };
  platforms.discord.dropSockets = discord.gateway.drop;
  return platforms;
}

async function unreliable(loopback: LoopbackPlatform, posts: () => SeenPost[]) {
  const url = String(loopback.config.api_url);
  const proxy = await startProxy(portOf(url));
  const planned: PushFault[] = [];
  return {
    loopback,
    proxy,
    posts,
    config: { ...loopback.config, api_url: proxy.via(url), poll: POLL },
    dropSockets() {},
    spoilPushes: (fault: PushFault, count: number) => planned.push(...Array(count).fill(fault)),
    push(deliver: () => unknown) {
      const fault = planned.shift();
      if (!fault || fault === "duplicate") deliver();
      // The earlier that one was made, the longer it is held.
      if (fault && fault !== "drop") void delay(300 * (planned.length + 1)).then(deliver);
    },
    async close() {
      proxy.close();
      await loopback.close();
    },
  };
}
