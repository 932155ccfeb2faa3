import { z } from "zod";
import { isPermanent } from "../platform-error.ts";
import type { Slack } from "./login.ts";
import { messageSchema } from "./messages.ts";
import { postMessage } from "./posts.ts";
import { explain, speakFor } from "./slash-command.ts";

const shortcutSchema = z.object({
  user: z.object({ id: z.string() }),
  channel: z.object({ id: z.string() }),
  message: messageSchema,
});

/** The message shortcut reads as that person's `new:` in reply to the message. */
export async function runShortcut(slack: Slack, body: unknown): Promise<void> {
  const { user, channel, message } = shortcutSchema.parse(body);
  const place = { channel: channel.id, thread_ts: message.thread_ts ?? message.ts };
  await speakFor(slack, user.id, "new:", place, message.ts).catch(async (error: unknown) => {
    if (!isPermanent(error)) throw error;
    // Slack shows nothing that a shortcut is acknowledged with.
    await postMessage(slack, { channel: user.id, text: `No issue was created. ${explain(error, slack.self.userId)}` });
  });
}
