import { expect } from "vitest";
import type { Workspace } from "../../support/workspace.ts";

/** Says something in a thread, and gives what an agent, or Crewline itself, says next. */
export async function answerIn(workspace: Workspace, thread: string, body: string) {
  await workspace.send(thread, body);
  const last = async () => (await workspace.thread(thread)).comments.at(-1)!;
  await expect.poll(async () => (await last()).author.kind, { interval: 250 }).not.toBe("person");
  return (await last()).body;
}
