import { once } from "node:events";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import type { Workspace } from "../test/support/workspace.ts";

/** Agents that signal through a pipe the moment that they have their prompt, and a stopwatch that ends then. */
export async function createPromptClock(workspace: Workspace) {
  const path = join(workspace.root, "prompted");
  await execa("mkfifo", [path]);
  const pipe = new Socket({ fd: openSync(path, constants.O_RDWR | constants.O_NONBLOCK), readable: true })
    .resume()
    .unref();
  return {
    /** Sandboxed, and kept warm between turns as an agent CLI is. */
    waiting: {
      provider: "acp",
      command: ["node", join(import.meta.dirname, "waiting-agent.mjs"), path],
      sandbox: { write: [path] },
    },
    /** Launched for each turn. */
    agent: { provider: "command", command: ["sh", "-c", 'read -r line; echo > "$0"; echo done', path], sandbox: false },
    /** From `trigger` being called until the agent has its prompt. Returns once that run has ended. */
    async time(trigger: () => Promise<unknown>) {
      const prompted = once(pipe, "data").then(() => performance.now());
      const began = performance.now();
      await trigger();
      const ms = (await prompted) - began;
      await untilIdle(workspace);
      return ms;
    },
  };
}

async function untilIdle(workspace: Workspace) {
  do await new Promise((resolve) => setTimeout(resolve, 40));
  while (!(await workspace.api("GET", "/api/runs?limit=1"))[0].endedAt);
}
