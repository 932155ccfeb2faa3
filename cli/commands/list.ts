import type { CommandGroup } from "../program.ts";
import { AGENT_COMMAND_GROUPS } from "./agent-list.ts";
import { autopilotCommands } from "./autopilots.ts";
import { databaseCommands } from "./database.ts";
import { hostCommands } from "./hosts.ts";
import { inboxCommands } from "./inbox.ts";
import { mcpCommands } from "./mcp.ts";
import { openCommand } from "./open.ts";
import { quickCreateCommand } from "./quick-create.ts";
import { serveCommands } from "./serve.ts";
import { setupCommands } from "./setup.ts";
import { talkCommands } from "./talk.ts";
import { usageCommands } from "./usage.ts";

/**
 * In the order that help shows them. Every call of `crewline` loads these files,
 * so they import anything heavy (zod, yaml, pino, the bot, the daemon) inside their actions.
 */
export const COMMAND_GROUPS: CommandGroup[] = [
  setupCommands,
  serveCommands,
  talkCommands,
  quickCreateCommand,
  inboxCommands,
  autopilotCommands,
  ...AGENT_COMMAND_GROUPS,
  openCommand,
  hostCommands,
  databaseCommands,
  usageCommands,
  mcpCommands,
];
