import { addAbortListener } from "node:events";
import type { Readable } from "node:stream";
import type { Launch } from "../providers/provider.ts";

const KEPT_CHARACTERS = 64 * 1024;

export interface CommandOptions {
  input?: string;
  env?: Record<string, string>;
  signal: AbortSignal;
  /** Takes the output, which is then not kept. */
  consume?: (stdout: Readable) => Promise<unknown>;
}

export interface CommandResult {
  exitCode?: number;
  /** Only the end of each stream is kept, however much an agent's files make the command print. */
  stdout: string;
  stderr: string;
}

/** Runs a command to its end in a sandbox. */
export async function runCommand(launch: Launch, command: string[], options: CommandOptions): Promise<CommandResult> {
  const { input, env, signal, consume } = options;
  signal.throwIfAborted();
  const child = await launch(command, { env });
  const listener = addAbortListener(signal, () => void child.kill());
  try {
    child.stdin.end(input);
    const [stdout, stderr, { exitCode }] = await Promise.all([
      consume ? consume(child.stdout).then(() => "") : endOf(child.stdout),
      endOf(child.stderr),
      child.exited,
    ]);
    signal.throwIfAborted();
    return { exitCode, stdout, stderr };
  } finally {
    listener[Symbol.dispose]();
    await child.kill();
  }
}

async function endOf(stream: Readable): Promise<string> {
  let text = "";
  for await (const chunk of stream.setEncoding("utf8")) text = (text + chunk).slice(-KEPT_CHARACTERS);
  return text.trimEnd();
}
