import { AGENT_COMMAND_GROUPS } from "./commands/agent-list.ts";
import { runProgram } from "./program.ts";

runProgram(AGENT_COMMAND_GROUPS);
