import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { PassThrough, type Writable } from "node:stream";
import { messageOf } from "../../core/errors.ts";
import { type Child, type Launch, RunFailure } from "../providers/provider.ts";
import { type Invocation, invocationOf, type SandboxSpec } from "./invocation.ts";
import {
  endTree,
  type LiveProcess,
  MARK_VARIABLE,
  membersOf,
  memoryOf,
  type ProcessTree,
  signal,
} from "./process-tree.ts";

export interface Sandbox {
  launch: Launch;
  /** Takes the processes that run now, such as a provider and its MCP servers, as those that belong. */
  markIdle(): void;
  /** Whether anything runs that did not at `markIdle`. */
  hasLeftovers(): boolean;
  /** Stops every process until `resume`, so that none can act. False if there are leftovers. */
  pause(): boolean;
  resume(): void;
  memoryBytes(): number;
  /** Ends all that was launched, and refuses to launch more. */
  close(): Promise<void>;
}

export function createSandbox(spec: SandboxSpec): Sandbox {
  const children = new Map<Child, ProcessTree>();
  const members = (): LiveProcess[] => [...children.values()].flatMap(membersOf);
  const pids = (): number[] => members().map(({ pid }) => pid);
  let paused: LiveProcess[] = [];
  let idle = new Set<number>();
  let closed = false;
  return {
    async launch(command, options) {
      const mark = `${spec.host.mark}/${randomUUID()}`;
      const invocation = await invocationOf(spec, command, { ...spec.env, ...options?.env });
      if (closed) throw new RunFailure({ kind: "error", message: "The run has ended." });
      const { child, tree, started, gone } = start(invocation, spec.cwd, mark);
      children.set(child, invocation.hiddenArguments ? { root: tree.root } : tree);
      void gone.then(() => children.delete(child));
      await started;
      return child;
    },
    markIdle() {
      idle = new Set(pids());
    },
    hasLeftovers: () => pids().some((pid) => !idle.has(pid)),
    pause() {
      const all = members();
      // Bubblewrap must still notice when its child is killed.
      paused = all.filter((member) => !isBubblewrap(member));
      for (const { pid } of paused) signal(pid, "SIGSTOP");
      return all.every(({ pid }) => idle.has(pid));
    },
    resume() {
      for (const { pid } of paused.splice(0)) signal(pid, "SIGCONT");
    },
    memoryBytes: () => pids().reduce((sum, pid) => sum + memoryOf(pid), 0),
    async close() {
      closed = true;
      await Promise.all([...children.keys()].map((child) => child.kill()));
    },
  };
}

function start(
  { file, args, env, hiddenArguments }: Invocation,
  cwd: string,
  mark: string,
): { child: Child; tree: ProcessTree; started: Promise<unknown>; gone: Promise<void> } {
  if (hiddenArguments?.some((argument) => argument.includes("\0"))) {
    throw new RunFailure({ kind: "error", message: "A variable for this run holds a NUL character. Remove it." });
  }
  const subprocess = spawn(file, args, {
    cwd: hiddenArguments ? "/" : cwd,
    env: { ...env, [MARK_VARIABLE]: mark },
    detached: true,
    stdio: hiddenArguments ? ["pipe", "pipe", "pipe", "pipe"] : "pipe",
  });
  // A child that ends early closes its pipes; its exit tells the story.
  subprocess.stdin.on("error", () => {});
  if (hiddenArguments) (subprocess.stdio[3] as Writable).on("error", () => {}).end(`${hiddenArguments.join("\0")}\0`);

  const tree = { mark, root: subprocess.pid };
  const exited = new Promise<Awaited<Child["exited"]>>((resolve) => {
    subprocess.on("exit", (code, signal) => resolve({ exitCode: code ?? undefined, signal: signal ?? undefined }));
    subprocess.on("error", () => resolve({}));
  });
  let ending: Promise<void> | undefined;
  const kill = (): Promise<void> => {
    ending ??= endTree(tree, isBubblewrap);
    return ending;
  };
  const gone = exited.then(({ exitCode }) => {
    // When bubblewrap exits by itself, the kernel ends whatever is left in its namespace.
    if (hiddenArguments && exitCode !== undefined) ending ??= Promise.resolve();
    return kill();
  });
  const started = once(subprocess, "spawn").catch((error) => {
    throw new RunFailure({ kind: "missing", message: `${file} could not be started: ${messageOf(error)}` });
  });
  // Node drops a child's unread output when it exits, but not once it is piped.
  const stdout = subprocess.stdout.pipe(new PassThrough());
  const stderr = subprocess.stderr.pipe(new PassThrough());
  return { child: { stdin: subprocess.stdin, stdout, stderr, exited, kill }, tree, started, gone };
}

/** Ending bubblewrap kills all within it at once, which would leave a provider no time to save its session. */
function isBubblewrap({ name }: LiveProcess): boolean {
  return name === "bwrap";
}
