import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { messageOf } from "../../core/errors.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import { findShortage } from "../host/shortage.ts";
import { patientCall } from "../link/patient-call.ts";
import type { Provider } from "../providers/provider.ts";
import { AgentProcess } from "../runs/agent-process.ts";
import { childEnv } from "../runs/child-env.ts";
import { installAgentFiles } from "../runs/install-agent-files.ts";
import { unlessAborted } from "../workdirs/unless-aborted.ts";
import type { Workspace } from "../workspace.ts";

/** A spare that is slower than this no longer holds up the next. */
const PATIENCE_MS = 60_000;

export interface SpareOrder extends Pick<Claim, "agent" | "project" | "context"> {
  provider: Provider;
}

/** For each agent and project in use, one process that is started in a new environment and belongs to no pair yet. */
export class Spares {
  readonly #workspace: () => Workspace;
  readonly #orders = new Map<string, SpareOrder>();
  readonly #oneAtATime = pLimit(1);
  readonly #stopping = new AbortController();

  constructor(workspace: () => Workspace) {
    this.#workspace = workspace;
  }

  /** It may still be starting, which is ahead of a new one all the same. */
  take(order: SpareOrder): AgentProcess | undefined {
    return this.#has(order) ? this.#workspace().pool.take(this.#keyOf(order)) : undefined;
  }

  /** Someone has used the agent, so the next thread should find a spare. */
  want(order: SpareOrder): void {
    if (!this.#workspace().pool.enabled || this.#has(order)) return;
    const key = this.#keyOf(order);
    const isQueued = this.#orders.has(key);
    this.#orders.set(key, order);
    if (!isQueued) void this.#oneAtATime(() => this.#fill(key));
  }

  /** Starts no more. Those in the pool stay there. */
  stop(): void {
    this.#stopping.abort();
  }

  #keyOf({ agent, project }: SpareOrder): string {
    return JSON.stringify([this.#workspace().runtimeFolder, agent.name, project?.name]);
  }

  #has(order: SpareOrder): boolean {
    const spec = this.#workspace().pool.peek(this.#keyOf(order))?.spec;
    return spec !== undefined && isDeepStrictEqual([spec.agent, spec.project], [order.agent, order.project]);
  }

  async #fill(key: string): Promise<void> {
    const { lull, host, settings, log } = this.#workspace();
    try {
      await lull.next();
      const order = this.#orders.get(key);
      this.#orders.delete(key);
      if (!order || this.#has(order) || this.#stopping.signal.aborted || findShortage(host, settings.home)) return;
      await unlessAborted(this.#start(key, order), AbortSignal.timeout(PATIENCE_MS));
    } catch (error) {
      // The next run meets the same fault, and reports it.
      log.debug(`a spare could not be started: ${messageOf(error)}`);
    }
  }

  async #start(key: string, order: SpareOrder): Promise<void> {
    const workspace = this.#workspace();
    const { workdirs, link, redactor, lull, pool } = workspace;
    const { agent, project, provider } = order;
    const { signal } = this.#stopping;
    const environment = workdirs.acquire();
    try {
      const prepared = await workdirs.prepare({ environment, agent, project });
      const call = patientCall(link, redactor, signal);
      const brief = await installAgentFiles({ ...order, files: environment.files, workspace, call });
      // A checkout takes long enough for another run to have come.
      if (project?.repos.length) await lull.next();
      signal.throwIfAborted();
      const env = { ...childEnv(order, provider.loginVariables, workspace), ...prepared.env };
      const spec = { agent, project, provider, environment, cwd: environment.workdir, env, brief };
      const spare = new AgentProcess(workspace, { ...spec, fork: false, leader: false });
      pool.put(key, spare);
      await spare.ready();
    } finally {
      environment.discard();
    }
  }
}
