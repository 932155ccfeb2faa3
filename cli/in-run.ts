import { AGENT_COMMAND_GROUPS } from "./commands/agent-list.ts";
import { runProgram } from "./program.ts";

// The `crewline` of a run. Agents call it often, and loading modules one by one would take most of each call,
// so the build bundles this into one file.
runProgram(AGENT_COMMAND_GROUPS);
