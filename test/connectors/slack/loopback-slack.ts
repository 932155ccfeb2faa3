import type { ConnectorContext } from "../../../connectors/connector.ts";
import { createSlackConnector } from "../../../connectors/slack/slack-connector.ts";
import { slackSchema } from "../../../core/config/slack.ts";
import type { LoopbackPlatform } from "../loopback.ts";
import { APP_TOKEN, BOT_TOKEN, startSlackApi } from "./loopback-api.ts";
import { SIGNING_SECRET } from "./loopback-pushes.ts";

const PEOPLE = { member: "UADA", outsider: "UGUEST" };

interface Options {
  transport?: "socket" | "http";
  withoutScopes?: string[];
  poll?: string;
}

/** A Slack workspace with the bot (UBOT) in the channels C1 and C2 and the direct conversation D1. */
export async function startLoopbackSlack({ transport = "socket", withoutScopes = [], poll }: Options = {}) {
  const api = await startSlackApi(withoutScopes);
  const { state, pushes } = api;
  const config = { api_url: `${api.url}/api/`, ...(poll && { poll }) };
  const confirmed = new Set<string>();

  const placeOf = (thread: string) => thread.slice("slack:".length).split("/") as [string, string];
  const messageIn = (thread: string, ts: string) => api.find(placeOf(thread)[0], ts);
  const typed = (text: string, mention?: boolean) =>
    (mention ? "<@UBOT> " : "") + text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const ownMessages = (thread: string) => api.replies(...placeOf(thread)).filter(({ bot_id }) => bot_id === "BBOT");

  /** Stores a message given in Slack's own fields, and pushes it. */
  function say({ thread, ...fields }: { thread?: string } & Record<string, unknown>) {
    const [channel, thread_ts] = thread ? placeOf(thread) : ["C1"];
    const message = api.store({ channel, thread_ts, user: PEOPLE.member, ...fields });
    const isMention = message.text?.includes("<@UBOT>") && !message.subtype && !message.channel.startsWith("D");
    for (const type of isMention ? ["message", "app_mention"] : ["message"])
      void pushes.event({ ...message, type }).then(() => confirmed.add(message.ts));
    return { thread: `slack:${message.channel}/${message.thread_ts ?? message.ts}`, commentId: message.ts as string };
  }

  function change(thread: string, ts: string, fields: object) {
    const message = messageIn(thread, ts);
    const previous_message = { ...message };
    Object.assign(message, fields);
    const event = { type: "message", subtype: "message_changed", channel: message.channel, ts: api.nextTs() };
    return pushes.event({ ...event, message, previous_message });
  }

  const platform = {
    config,
    env: {
      SLACK_BOT_TOKEN: BOT_TOKEN,
      ...(transport === "socket" ? { SLACK_APP_TOKEN: APP_TOKEN } : { SLACK_SIGNING_SECRET: SIGNING_SECRET }),
    } as Record<string, string>,
    tokenVariable: "SLACK_BOT_TOKEN",
    createConnector: (context: ConnectorContext) => createSlackConnector(slackSchema.parse(config), context),

    mention: async (text, { by = "member", agoMs } = {}) =>
      say({ text: typed(text, true), user: PEOPLE[by], ts: api.nextTs(agoMs) }),
    comment: async (thread, text, { by = "member", mention } = {}) =>
      say({ thread, text: typed(text, mention), user: PEOPLE[by] }).commentId,
    async edit(thread, ts, text, { mention } = {}) {
      void change(thread, ts, { text: typed(text, mention), edited: { user: PEOPLE.member, ts: api.nextTs() } });
    },
    async remove(thread, ts) {
      const [previous_message] = state.messages.splice(state.messages.indexOf(messageIn(thread, ts)), 1);
      const event = { type: "message", subtype: "message_deleted", channel: previous_message.channel };
      void pushes.event({ ...event, ts: api.nextTs(), deleted_ts: ts, previous_message });
    },
    async attach(thread, file) {
      const id = `F${state.files.size}`;
      state.files.set(id, file);
      return say({ thread, subtype: "file_share", text: "", files: [api.fileOf(id)] }).commentId;
    },

    posts: (thread) =>
      ownMessages(thread)
        .filter(({ files }) => !files)
        .map(({ ts, text, blocks }) => ({ id: ts, text: blocks?.[0]?.text ?? text })),
    acknowledged: (thread, ts = placeOf(thread)[1]) => Boolean(messageIn(thread, ts).reactions),
    pings: (text) => /<(@\w+|!channel|!here|!everyone|!subteam\^\w+)[>|]|(^|\s)@(channel|here|everyone)\b/.test(text),
    confirmed: (_thread, ts) => confirmed.has(ts),

    failNextPost: api.faults.failNextPost,
    disown(thread, ts) {
      Object.assign(messageIn(thread, ts), { user: PEOPLE.outsider, bot_id: "BOTHER" });
    },
    revokeToken: () => void state.tokens.splice(0),
    setPush(on) {
      pushes.on = on;
    },
    sendWebhooksTo(deliver) {
      if (transport === "http") pushes.deliver = deliver;
    },
    close: api.close,
  } satisfies LoopbackPlatform;

  return {
    ...platform,
    api,
    say,
    change,
    messageIn,
    ownMessages,
    /** Resolves with what only that person is shown. */
    command: (text: string, channel_id = "C1") =>
      pushes.send("slash_commands", { command: "/crewline", text, channel_id, user_id: PEOPLE.member, team_id: "T1" }),
    /** Clicks the first button of a message. */
    click(message: any, user = PEOPLE.member) {
      const { action_id, value } = message.blocks.find(({ type }: any) => type === "actions").elements[0];
      const actions = [{ type: "button", action_id, value, action_ts: api.nextTs() }];
      const place = { team: { id: "T1" }, channel: { id: message.channel }, message };
      return pushes.send("interactive", { type: "block_actions", user: { id: user }, actions, ...place });
    },
  };
}
