import type { SlashCommand } from "@slack/bolt";
import { messageOf } from "../../core/errors.ts";
import { PlatformError } from "../platform-error.ts";
import { slackCode } from "./api.ts";
import type { Slack } from "./login.ts";
import { askedPrefix, commentEvent, METADATA_TYPE, messageSchema } from "./messages.ts";
import { escapeMrkdwn } from "./mrkdwn.ts";
import { postMessage } from "./posts.ts";

/**
 * A command leaves no message to answer under, so the bot posts one that shows who asked what.
 * Gives what only that person should see, if it could not.
 */
export async function runSlashCommand(
  slack: Slack,
  { channel_id: channel, user_id: userId, command, text }: SlashCommand,
): Promise<{ response_type: "ephemeral"; text: string } | undefined> {
  // The bot may be allowed to ping a whole channel where the person is not.
  const words = (text?.trim() || "help").replace(/<![^<>]*>/g, escapeMrkdwn);
  try {
    await speakFor(slack, userId, words.replace(/^new(?!\S)(?!\s*:)/i, "new:"), { channel });
    return undefined;
  } catch (error) {
    return {
      response_type: "ephemeral",
      text: `${explain(error, slack.self.userId)}\n\nYou sent: ${command} ${words}`,
    };
  }
}

/** Posts a message that counts as this person's mention. `about` is the message that it points at. */
export async function speakFor(
  slack: Slack,
  userId: string,
  words: string,
  place: { channel: string; thread_ts?: string },
  about?: string,
): Promise<void> {
  const { self, context } = slack;
  const message = {
    ...place,
    text: askedPrefix(userId) + words,
    metadata: { event_type: METADATA_TYPE, event_payload: { asked_by: userId, about } },
  };
  const ts = await postMessage(slack, message);
  await context
    .emit(commentEvent(self, place.channel, messageSchema.parse({ ...message, ts, user: self.userId })))
    .catch((error: unknown) => context.log.warn({ err: error }, "could not store a command; the next sweep finds it"));
}

export function explain(error: unknown, botUserId: string): string {
  if (/^(not_in_channel|channel_not_found)$/.test(slackCode(error) ?? ""))
    return `I am not in this conversation. Add me with /invite <@${botUserId}>, or send me a direct message.`;
  if (error instanceof PlatformError && error.kind === "unavailable")
    return "Slack did not confirm the thread for your request. If none appears here, send it again.";
  return `I could not open a thread here, so nothing was started. ${messageOf(error)}`;
}
