import type { Launch } from "../providers/provider.ts";
import { type CommandOptions, type CommandResult, runCommand } from "../sandbox/run-command.ts";

/** Runs a shell script of git commands on a checkout. `args` are its `$1`, `$2`, …; the folder is `$0`. */
export type CheckoutGit = (
  folder: string,
  script: string,
  args?: string[],
  options?: Pick<CommandOptions, "input" | "consume">,
) => Promise<CommandResult>;

/** The sandbox is what contains an agent's hooks and settings. These only keep them from getting in the way. */
const PLAIN_GIT = `PATH=$PATH:/usr/bin:/bin
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }`;

export function checkoutGit(launch: Launch, signal: AbortSignal): CheckoutGit {
  return (folder, script, args = [], options = {}) =>
    runCommand(launch, ["/bin/sh", "-ec", `${PLAIN_GIT}\n${script}`, folder, ...args], {
      ...options,
      signal,
      // A checkout that lost its .git must not be taken for part of a repository above it.
      env: { GIT_CEILING_DIRECTORIES: `${folder}/..`, GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" },
    });
}
