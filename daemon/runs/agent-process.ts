import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { RUN_SOCKET_VARIABLE, RUN_TOKEN_VARIABLE } from "../../core/protocol/api.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import type { Provider, ProviderProcess, TurnObserver, TurnResult } from "../providers/provider.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Access } from "../socket/agent-socket.ts";
import type { ActiveRun } from "../socket/run-routes.ts";
import type { Environment } from "../workdirs/environments.ts";
import type { Workspace } from "../workspace.ts";
import { resolveVariables } from "./child-env.ts";
import { commandWords } from "./script-paths.ts";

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
  readonly #workspace: Workspace;
  readonly #spec: ProcessSpec;
  readonly #access: Access;
  readonly #runtimeDirectory: string;
  readonly #env: Record<string, string>;
  readonly #started: Promise<ProviderProcess>;
  #starting = true;
  #closeMcp?: () => void;
  #closing?: Promise<void>;

  /** Starts at once. A failure to start surfaces in `ready`. */
  constructor(workspace: Workspace, spec: ProcessSpec, session?: string) {
    this.#workspace = workspace;
    this.#spec = spec;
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

  /** The process's token acts for `run` until the turn ends. */
  async turn(run: ActiveRun, prompt: string, observer: TurnObserver): Promise<TurnResult> {
    const started = await this.#started;
    this.#access.run = run;
    try {
      return await started.turn(prompt, observer);
    } finally {
      this.#access.run = undefined;
    }
  }

  /** Ends it and all that it started, also in the middle of its start or of a turn. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #start(session: string | undefined): Promise<ProviderProcess> {
    const { agent, provider, environment, cwd, brief } = this.#spec;
    const { broker, settings, log } = this.#workspace;
    const { mcp, close } = await broker.open(agent.mcp, {
      resolve: (value) => resolveVariables(value, this.#workspace),
      isActive: () => !this.#closing && (this.#starting || this.#access.run !== undefined),
    });
    this.#closeMcp = close;
    const started = await provider.start({
      agent,
      cwd,
      home: environment.home,
      runtimeDirectory: this.#runtimeDirectory,
      hostHome: settings.env.HOME ?? homedir(),
      brief,
      env: this.#env,
      mcp,
      session,
      launch: this.sandbox.launch,
      onSecrets: (secrets) => this.#workspace.redactor.add(secrets),
      log: log.child({ agent: agent.name }),
    });
    this.#starting = false;
    return started;
  }

  async #close(): Promise<void> {
    this.#access.revoke();
    // Killing is the only way out of a handshake that hangs.
    if (this.#starting) await this.sandbox.close();
    await this.#started.then((started) => started.close()).catch(() => {});
    await this.sandbox.close();
    this.#closeMcp?.();
    await rm(this.#runtimeDirectory, { recursive: true, force: true });
  }

  #ownVariables(): Record<string, string> {
    const { agent, project, environment } = this.#spec;
    const { shimFolder, socket, settings } = this.#workspace;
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
