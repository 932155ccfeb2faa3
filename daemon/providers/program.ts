import { finished } from "node:stream/promises";
import { setTimeout as delay } from "node:timers/promises";
import type { Child, ProviderSpec } from "./provider.ts";

const STDERR_KEPT = 2000;
/** Only reached when a process that could not be ended still holds the pipes. */
const DRAIN_MS = 2000;
const DRAIN_STEP_MS = 50;

export interface Invocation {
  command: string[];
  env?: Record<string, string>;
  /** Runs when the program has ended, or could not start. */
  cleanUp?(): void;
}

export interface Exit {
  exitCode?: number;
  signal?: string;
  /** The end of it. */
  stderr: string;
}

export interface Program {
  child: Child;
  /** Resolves when the program has exited, what it left running is gone, and all its output was read. */
  ended: Promise<Exit>;
}

/** Launches a program and reads its output as text. */
export async function startProgram(
  spec: ProviderSpec,
  invocation: Invocation,
  onOutput: (text: string) => void,
): Promise<Program> {
  const cleanUp = (): void => {
    try {
      invocation.cleanUp?.();
    } catch (error) {
      spec.log.warn({ err: error }, "Could not remove a provider's settings");
    }
  };
  const child = await spec.launch(invocation.command, { env: invocation.env }).catch((error: unknown) => {
    cleanUp();
    throw error;
  });
  let stderr = "";
  // A program may exit without reading its input; its exit says how it went.
  child.stdin.on("error", () => {});
  child.stdout.setEncoding("utf8").on("data", onOutput);
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-2 * STDERR_KEPT);
  });
  const drained = Promise.allSettled([finished(child.stdout), finished(child.stderr)]);
  const ended = child.exited.then(async (exit) => {
    await child.kill();
    // In steps, with the pipes read between them: on a busy daemon one long timer could fire before any read.
    for (let waited = 0; waited < DRAIN_MS; waited += DRAIN_STEP_MS)
      if (await Promise.race([drained, delay(DRAIN_STEP_MS, undefined, { ref: false })])) break;
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    cleanUp();
    return { ...exit, stderr: endOf(stderr) };
  });
  return { child, ended };
}

export function describeExit(name: string, exit: Exit): string {
  const how = exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.exitCode}`;
  return exit.stderr ? `${name} ${how}: ${exit.stderr}` : `${name} ${how}.`;
}

/** Cuts between words, because redaction would not recognise half of a secret. */
function endOf(text: string): string {
  return (text.length > STDERR_KEPT ? text.slice(-STDERR_KEPT).replace(/^\S*/, "…") : text).trim();
}
