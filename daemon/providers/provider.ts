import type { Readable, Writable } from "node:stream";
import type { Logger } from "../../core/log.ts";
import type { ClaimedAgent } from "../../core/protocol/claim.ts";
import type { Failure, RunEvent } from "../../core/protocol/run-events.ts";

/** One agent CLI. */
export interface Provider {
  /** What is looked for on `PATH`. Unset where the agent's `command` says what to run. */
  executable?: string;
  /** The brief's file in the working directory. */
  briefFile: string;
  /** Where it looks for skills: a folder under the working directory, or under its private home. */
  skillFolder: { under: "cwd" | "home"; path: string };
  /** The host's variables that it logs in or finds its model with. A final `*` matches any ending. */
  loginVariables: string[];
  /** The user's login files, by their paths in a home. */
  logins?: string[];
  /** Completes "On the host, …". */
  howToLogIn?: string;
  /** Whether a process can take more than one turn, and so is worth keeping warm. */
  longLived: boolean;
  /** Starts a process and does its handshake, without a model call. A failure to start surfaces in `turn`. */
  start(spec: ProviderSpec): Promise<ProviderProcess>;
}

/** Holds only agent and project data, so that a process can be started before its run exists. */
export interface ProviderSpec {
  agent: Pick<ClaimedAgent, "name" | "command" | "args" | "model" | "thinking" | "inherit_mcp" | "approvals">;
  cwd: string;
  /** The environment's private `HOME`. The agent can write here, so no link in it may be followed. */
  home: string;
  /** A folder that the process can read but not write, removed when it ends: for MCP and wrapper files. */
  runtimeDirectory: string;
  /** The user's own home, to copy settings and logins from. Only refreshed tokens are written back. */
  hostHome: string;
  /** Already in `briefFile`; for providers that need it inline too. */
  brief: string;
  /** The child's whole environment. */
  env: Record<string, string>;
  mcp: Record<string, ProviderMcpServer>;
  /** The session to resume. */
  session?: string;
  launch: Launch;
  /** Gets the keys and tokens in the user's logins and settings, to be redacted. */
  onSecrets(secrets: string[]): void;
  log: Logger;
}

export type ProviderMcpServer =
  { command: string[]; env: Record<string, string> } | { url: string; headers: Record<string, string> };

/** Starts a program in the run's sandbox, in `cwd`, with `env` added to the spec's. */
export type Launch = (command: string[], options?: { env?: Record<string, string> }) => Promise<Child>;

export interface Child {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Never rejects. */
  exited: Promise<{ exitCode?: number; signal?: string }>;
  /** Ends it and everything that it started, within 3 s. */
  kill(): Promise<void>;
}

/** `Launch` rejects with this when the program or the sandbox is missing; any step of a run may throw it. */
export class RunFailure extends Error {
  override name = "RunFailure";
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

export interface ProviderProcess {
  /** Sends one prompt and resolves when the agent has finished with it. */
  turn(prompt: string, observer: TurnObserver): Promise<TurnResult>;
  /**
   * Adds text to the turn in progress. Resolves when the model gets it, which is after any tool call in progress, or
   * with false when the turn ends without it. Unset where the CLI cannot do it.
   */
  steer?(text: string): Promise<boolean>;
  /** Answers an `onApproval`. Unset where the CLI cannot ask. */
  answer?(id: string, approved: boolean): void;
  /** Whether it can take another turn. One that did not complete is its last. */
  readonly alive: boolean;
  /** Whether it ended without being told to. Unset where a process takes one turn. */
  readonly died?: boolean;
  /** Ends the process, and with it any turn in progress, within 3 s. */
  close(): Promise<void>;
}

export interface TurnObserver {
  onEvent(event: RunEvent): void;
  /** The provider showed a sign of life that makes no event, such as part of a streamed block. */
  onActivity(): void;
  onSession(session: string): void;
  /** The provider waits for `answer` before it uses a tool. Unset: every tool is allowed. A shell's `input` is its command. */
  onApproval?(request: { id: string; tool: string; input: string }): void;
  /** The agent used its own question tool. The tool is refused, since the answer comes in a later turn. */
  onQuestion?(question: string): void;
}

export type TurnResult =
  | { state: "completed"; text: string; question?: string }
  | { state: "failed"; failure: Failure }
  /** The session to resume is unknown or was refused before any tool call. */
  | { state: "resume_rejected" };
