import { randomUUID } from "node:crypto";
import { mkdirSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { RUN_SOCKET_VARIABLE, RUN_TOKEN_VARIABLE } from "../../core/protocol/api.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import type { McpAccess } from "../mcp/broker.ts";
import { hostHasChanged } from "../providers/host-changes.ts";
import type { Provider, ProviderProcess, ProviderSpec, TurnObserver, TurnResult } from "../providers/provider.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Access } from "../socket/agent-socket.ts";
import type { ActiveRun } from "../socket/run-routes.ts";
import type { Environment } from "../workdirs/environments.ts";
import type { Workspace } from "../workspace.ts";
import { resolveVariables } from "./child-env.ts";
import { commandWords } from "./script-paths.ts";

/** Waits between looks for leftovers. A CLI's own helpers, such as a last `git status`, end by themselves. */
const LEFTOVER_WAITS_MS = [10, 30, 100];

/** Agent and project data only, so that a process can start before its run exists and serve the next one. */
export interface ProcessSpec extends Pick<Claim, "agent" | "project"> {
  provider: Provider;
  environment: Environment;
  cwd: string;
  env: Record<string, string>;
  brief: string;
  fork: boolean;
  leader: boolean;
}

/** A provider's process with all that lives as long as it does: its sandbox, its token and its MCP servers. */
export class AgentProcess {
  readonly sandbox: Sandbox;
  readonly workspace: Workspace;
  readonly spec: ProcessSpec;
  /** Set by the warm pool while it has the process. */
  resting = false;
  readonly #identity: unknown;
  readonly #environment: Environment;
  readonly #access: Access;
  readonly #runtimeDirectory: string;
  readonly #env: Record<string, string>;
  readonly #started: Promise<ProviderProcess>;
  #starting = true;
  #providerSpec?: ProviderSpec;
  #process?: ProviderProcess;
  #pair?: string;
  #session?: string;
  #usedTool = false;
  #wasHeard = false;
  #mcp?: McpAccess;
  #closing?: Promise<void>;

  /** Starts at once. A failure to start surfaces in `ready`. */
  constructor(workspace: Workspace, spec: ProcessSpec, session?: string) {
    this.workspace = workspace;
    this.spec = spec;
    this.#session = session;
    this.#identity = identityOf(spec);
    this.#environment = workspace.workdirs.acquire(spec.environment.id);
    this.#runtimeDirectory = join(workspace.runtimeFolder, randomUUID());
    mkdirSync(this.#runtimeDirectory, { recursive: true, mode: 0o700 });
    this.#access = workspace.socket.grant();
    this.#env = { ...spec.env, ...this.#ownVariables() };
    this.sandbox = workspace.workdirs.sandbox({
      ...spec,
      // The files that these words name are made readable.
      agent: { ...spec.agent, command: [spec.provider.executable ?? "", ...commandWords(spec.agent)] },
      env: this.#env,
      read: [dirname(workspace.socket.path), this.#runtimeDirectory, workspace.shimFolder],
    });
    this.#started = this.#start(session);
    this.#started.catch(() => {});
  }

  ready(): Promise<ProviderProcess> {
    return this.#started;
  }

  get isSpare(): boolean {
    return this.#pair === undefined;
  }

  /** Whether it ended by itself before its last turn made any event. */
  get diedUnheard(): boolean {
    return this.#process?.died === true && !this.#wasHeard;
  }

  /** Why it lacks some of its remote MCP servers. A CLI that was refused once does not ask again. */
  get mcpProblems(): string[] {
    return [...(this.#mcp?.problems.values() ?? [])];
  }

  /** Whether a new process for this claim would be the same as this one. */
  async fits(spec: ProcessSpec, claim: Claim, session: string | undefined): Promise<boolean> {
    const isOwn = (this.isSpare || this.#pair === pairOf(claim)) && this.#session === session;
    if (!isOwn || !isDeepStrictEqual(this.#identity, identityOf(spec))) return false;
    await this.#started.catch(() => {});
    if (this.mcpProblems.length > 0) return false;
    return this.#process?.alive === true && this.#providerSpec !== undefined && !hostHasChanged(this.#providerSpec);
  }

  /** Whether it can wait for another turn: nothing that the agent started is still running. */
  async canRest(): Promise<boolean> {
    if (!this.spec.provider.longLived || !this.#process?.alive) return false;
    const { sandbox } = this.spec.agent;
    // A wrapper may put the processes out of sight, in a container.
    if (typeof sandbox === "object" && "wrapper" in sandbox && this.#usedTool) return false;
    for (const ms of LEFTOVER_WAITS_MS) {
      if (!this.sandbox.hasLeftovers()) return true;
      await delay(ms);
    }
    return !this.sandbox.hasLeftovers();
  }

  /** The process's token acts for `run` until the turn ends. */
  async turn(run: ActiveRun, prompt: string, observer: TurnObserver): Promise<TurnResult> {
    const started = await this.#started;
    const watched = this.#watch(observer);
    this.#pair = pairOf(run.claim);
    this.#access.run = run;
    try {
      return await started.turn(prompt, watched);
    } finally {
      this.#access.run = undefined;
    }
  }

  /** Ends it and all that it started, also in the middle of its start or of a turn. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  #watch(observer: TurnObserver): TurnObserver {
    const { mcp, inherit_mcp } = this.spec.agent;
    // A CLI may start its MCP servers after its handshake, but has done so when it takes up its first prompt.
    let mayHaveNewServers = this.isSpare && (inherit_mcp || Object.values(mcp).some((server) => "command" in server));
    this.#wasHeard = false;
    return {
      ...observer,
      onActivity: () => {
        if (mayHaveNewServers) setImmediate(() => this.#usedTool || this.sandbox.markIdle());
        mayHaveNewServers = false;
        observer.onActivity();
      },
      onEvent: (event) => {
        this.#wasHeard = true;
        this.#usedTool ||= event.type === "tool_call";
        observer.onEvent(event);
      },
      onSession: (session) => {
        this.#session = session;
        observer.onSession(session);
      },
    };
  }

  async #start(session: string | undefined): Promise<ProviderProcess> {
    const { agent, provider, environment, cwd, brief } = this.spec;
    const { broker, settings, log } = this.workspace;
    this.#mcp = await broker.open(agent.mcp, {
      resolve: (value) => resolveVariables(value, this.workspace),
      isActive: () => !this.#closing && (this.#starting || this.#access.run !== undefined),
    });
    this.#providerSpec = {
      agent,
      cwd,
      home: environment.home,
      runtimeDirectory: this.#runtimeDirectory,
      hostHome: settings.env.HOME ?? homedir(),
      brief,
      env: this.#env,
      mcp: this.#mcp.mcp,
      session,
      launch: this.sandbox.launch,
      onSecrets: (secrets) => this.workspace.redactor.add(secrets),
      log: log.child({ agent: agent.name }),
    };
    this.#process = await provider.start(this.#providerSpec);
    this.#starting = false;
    if (provider.longLived) this.sandbox.markIdle();
    return this.#process;
  }

  async #close(): Promise<void> {
    this.#access.revoke();
    // Killing is the only way out of a handshake that hangs.
    if (this.#starting) await this.sandbox.close();
    await this.#started.then((started) => started.close()).catch(() => {});
    await this.sandbox.close();
    this.#mcp?.close();
    await rm(this.#runtimeDirectory, { recursive: true, force: true });
    this.#environment.discard();
  }

  #ownVariables(): Record<string, string> {
    const { agent, project, environment } = this.spec;
    const { shimFolder, socket, settings } = this.workspace;
    return {
      PATH: [shimFolder, settings.env.PATH].filter(Boolean).join(delimiter),
      CREWLINE_AGENT: agent.name,
      ...(project && { CREWLINE_PROJECT: project.name }),
      CREWLINE_ENVIRONMENT: environment.root,
      [RUN_SOCKET_VARIABLE]: socket.path,
      [RUN_TOKEN_VARIABLE]: this.#access.token,
    };
  }
}

export function pairOf({ queueKey, agent }: Claim): string {
  return JSON.stringify([queueKey, agent.name]);
}

/** `leader` matters only in a local directory, where no process is kept. A folder made anew is not the one it sits in. */
function identityOf({ agent, project, cwd, env, brief, fork, environment }: ProcessSpec): unknown {
  return { agent, project, cwd, env, brief, fork, folders: [cwd, environment.home].map((path) => statSync(path).ino) };
}
