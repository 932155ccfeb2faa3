#!/usr/bin/env node

// Agents call `crewline` many times a run, and loading its modules one by one would take most of each call.
// So a run gets `in-run.ts`, which the build bundles into one file, and this file imports nothing up front.
if (process.env.CREWLINE_SOCKET) {
  process.getBuiltinModule("node:module").createRequire(import.meta.url)("./in-run.cjs");
} else {
  const [{ runProgram }, { COMMAND_GROUPS }] = await Promise.all([
    import("./program.ts"),
    import("./commands/list.ts"),
  ]);
  await runProgram(COMMAND_GROUPS);
}
