import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Workspace } from "../support/workspace.ts";

const SCRIPT = `word=$(grep -o 'wait-for-[a-z]*' | head -n 1); until [ -e "$0/$word" ]; do sleep 0.2; done; echo answer1.`;

/** An agent that answers only once the `wait-for-…` word in its prompt is released. */
export function waitingAgent({ directory }: Workspace) {
  return { provider: "command", command: ["sh", "-c", SCRIPT, directory], sandbox: false };
}

export function release({ directory }: Workspace, word: string) {
  return writeFile(join(directory, word), "");
}
