import type { Command } from "commander";
import { serveCommands } from "./serve.ts";

/**
 * In the order that help shows them. Every call of `crewline` loads these files,
 * so they import anything heavy (zod, yaml, pino, the bot, the daemon) inside their actions.
 */
export const COMMAND_GROUPS: ((program: Command) => void)[] = [serveCommands];
