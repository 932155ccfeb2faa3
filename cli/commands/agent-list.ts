import type { CommandGroup } from "../program.ts";
import { demoAgentCommand } from "./demo-agent.ts";
import { insideRunCommands } from "./inside-run.ts";
import { issueCommands } from "./issues.ts";
import { memoryCommands } from "./memory.ts";
import { pullCommands } from "./pulls.ts";
import { runCommands } from "./runs.ts";
import { threadCommands } from "./threads.ts";
import { wakeupCommands } from "./wakeups.ts";

/** The commands that exist inside a run too. They are bundled, so they must not import the bot or the daemon. */
export const AGENT_COMMAND_GROUPS: CommandGroup[] = [
  threadCommands,
  issueCommands,
  runCommands,
  memoryCommands,
  wakeupCommands,
  insideRunCommands,
  pullCommands,
  demoAgentCommand,
];
