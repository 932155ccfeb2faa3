import { App } from "@slack/bolt";
import { z } from "zod";
import type { ConnectorEvent } from "../events.ts";
import { sdkLogger } from "./api.ts";
import type { Self, Slack } from "./login.ts";
import { commentEvent, editEvent, eventBase, isOwn, isSpoken, messageSchema, startsThread } from "./messages.ts";
import { runShortcut } from "./shortcut.ts";
import { runSlashCommand } from "./slash-command.ts";

/** Resolves once what Slack pushed is stored, with what to acknowledge it with. Rejects if it must be sent again. */
export type Receive = (body: Record<string, unknown>) => Promise<object | undefined>;

/** Bolt's own receivers acknowledge an event before its listeners have run, so the socket and webhook are ours. */
export function createReceiver(slack: Slack): Receive {
  const { self, context } = slack;
  const app = new App({
    receiver: { init: () => {}, start: async () => {}, stop: async () => {} },
    authorize: async () => ({ botUserId: self.userId, botId: self.botId }),
    logger: sdkLogger(context.log),
    ignoreSelf: false,
    convoStore: false,
  });
  const emit = async (event: ConnectorEvent | undefined): Promise<void> => event && context.emit(event);

  app.event(/^(message|app_mention)$/, ({ event }) => emit(messageEvent(self, event)));
  app.action(/^crewline_/, ({ body }) => emit(clickEvent(self, body)));
  app.shortcut({ type: "message_action", callback_id: "crewline_new" }, ({ body }) => runShortcut(slack, body));
  // The app has one command, under whatever name its manifest gives.
  app.command(/./, async ({ command, ack }) => ack(await runSlashCommand(slack, command)));

  return async (body) => {
    let answer: object | undefined;
    await app.processEvent({
      body,
      ack: async (response?: object) => {
        answer = response;
      },
    });
    return answer;
  };
}

const pushSchema = z.object({
  type: z.string(),
  channel: z.string(),
  ts: z.string().optional(),
  subtype: z.string().nullish(),
  deleted_ts: z.string().optional(),
  message: messageSchema.optional().catch(undefined),
  previous_message: messageSchema.optional().catch(undefined),
});

/** A mention comes as `message` and as `app_mention`. Both are passed on, with the same id. */
function messageEvent(self: Self, pushed: unknown): ConnectorEvent | undefined {
  const { type, channel, ts, subtype, deleted_ts, message: now, previous_message: before } = pushSchema.parse(pushed);
  // A deleted message that has replies leaves a tombstone.
  if (subtype === "message_deleted" || now?.subtype === "tombstone") {
    const gone = before ?? now ?? messageSchema.parse({ ts: deleted_ts });
    return { ...eventBase(self, channel, gone), history: undefined, type: "comment_deleted", commentId: gone.ts };
  }
  if (subtype === "message_changed") {
    // Slack also reports a link's preview or a new reply as a change.
    const isEdit = before ? now?.text !== before.text || now?.edited?.ts !== before.edited?.ts : now?.edited;
    return now && isEdit && isSpoken(now) && !isOwn(self, now)
      ? editEvent(self, channel, now, ts ?? now.ts)
      : undefined;
  }
  const message = messageSchema.parse(pushed);
  // The bot knows the threads that it opens; without its metadata, a slash command's would pass for the bot's words.
  if (!isSpoken(message) || (isOwn(self, message) && startsThread(message) && !message.metadata)) return undefined;
  if (type === "app_mention" && message.edited) return editEvent(self, channel, message, message.ts);
  return commentEvent(self, channel, message);
}

const clickSchema = z.object({
  user: z.object({ id: z.string(), username: z.string().optional() }),
  channel: z.object({ id: z.string() }),
  message: messageSchema,
  actions: z.tuple([z.object({ value: z.string(), action_ts: z.string() })], z.unknown()),
});

function clickEvent(self: Self, body: unknown): ConnectorEvent {
  const { user, channel, message, actions } = clickSchema.parse(body);
  return {
    ...eventBase(self, channel.id, message),
    type: "action",
    id: `${user.id}/${actions[0].action_ts}`,
    action: actions[0].value,
    actor: { id: `slack:${user.id}`, name: user.username ?? user.id },
  };
}
