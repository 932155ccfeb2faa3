import type { Command } from "commander";
import { checkCommand } from "./check.ts";
import { demoAgentCommand } from "./demo-agent.ts";
import { hostCommands } from "./hosts.ts";
import { insideRunCommands } from "./inside-run.ts";
import { issueCommands } from "./issues.ts";
import { mcpCommands } from "./mcp.ts";
import { runCommands } from "./runs.ts";
import { serveCommands } from "./serve.ts";
import { talkCommands } from "./talk.ts";
import { threadCommands } from "./threads.ts";

/**
 * In the order that help shows them. Every call of `crewline` loads these files,
 * so they import anything heavy (zod, yaml, pino, the bot, the daemon) inside their actions.
 */
export const COMMAND_GROUPS: ((program: Command) => void)[] = [
  serveCommands,
  talkCommands,
  threadCommands,
  issueCommands,
  runCommands,
  insideRunCommands,
  checkCommand,
  hostCommands,
  mcpCommands,
  demoAgentCommand,
];
