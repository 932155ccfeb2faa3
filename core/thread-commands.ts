/** Words that, alone after the bot's mention, are answered at once with no run. */
export const THREAD_COMMANDS = ["help", "status", "stop", "rerun", "mute", "unmute"] as const;
