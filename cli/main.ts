#!/usr/bin/env node
import { COMMAND_GROUPS } from "./commands/list.ts";
import { runProgram } from "./program.ts";

await runProgram(COMMAND_GROUPS);
