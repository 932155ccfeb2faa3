import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import type { HostSettings } from "../host/host-settings.ts";
import { MB } from "../host/shortage.ts";
import type { AgentProcess } from "../runs/agent-process.ts";
import { startTimer } from "../runs/watchdog.ts";

/** A CLI saves its session just after its turn, and must not be paused in the middle of that. */
const SETTLE_MS = 1000;

interface Entry {
  process: AgentProcess;
  bytes: number;
  settling: NodeJS.Timeout;
  expiry: NodeJS.Timeout;
}

/** The host's provider processes that have no run, over all workspaces. The least recently used goes first. */
export class WarmPool {
  readonly #limits: HostSettings["warm"];
  readonly #log: Logger;
  readonly #entries = new Map<string, Entry>();
  readonly #closing = new Map<AgentProcess, { key: string; closed: Promise<void> }>();

  constructor(limits: HostSettings["warm"], log: Logger) {
    this.#limits = limits;
    this.#log = log;
  }

  get enabled(): boolean {
    return this.#limits.processes > 0;
  }

  put(key: string, process: AgentProcess): void {
    this.#evict(key, "it was replaced");
    process.resting = true;
    const entry: Entry = {
      process,
      bytes: 0,
      settling: setTimeout(() => void this.#settle(key, entry), SETTLE_MS),
      expiry: startTimer(this.#limits.idle, () => this.#evict(key, "it was idle")),
    };
    this.#entries.set(key, entry);
    this.#trim();
  }

  /** Counts as a use. */
  peek(key: string): AgentProcess | undefined {
    const entry = this.#entries.get(key);
    if (!entry) return undefined;
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    entry.expiry.refresh();
    return entry.process;
  }

  /** The caller must close the process or put it back. */
  take(key: string): AgentProcess | undefined {
    const entry = this.#entries.get(key);
    if (!entry) return undefined;
    this.#entries.delete(key);
    clearTimeout(entry.settling);
    clearTimeout(entry.expiry);
    entry.process.resting = false;
    entry.process.sandbox.resume();
    return entry.process;
  }

  /** Resolves when the processes that were evicted under this key are gone. Two must never share a session. */
  async vacated(key: string): Promise<void> {
    for (const closing of [...this.#closing.values()]) if (closing.key === key) await closing.closed;
  }

  async clear(why: string, matches: (process: AgentProcess) => boolean = () => true): Promise<void> {
    for (const [key, { process }] of this.#entries) if (matches(process)) this.#evict(key, why);
    await Promise.all([...this.#closing.values()].map(({ closed }) => closed));
  }

  async #settle(key: string, entry: Entry): Promise<void> {
    const { process } = entry;
    const started = await process.ready().catch(() => undefined);
    if (this.#entries.get(key) !== entry) return;
    if (!started?.alive) return this.#evict(key, "it has ended");
    // A spare has had no prompt to act on, and may still be connecting to its MCP servers.
    if (process.isSpare) process.sandbox.markIdle();
    else if (!process.sandbox.pause()) return this.#evict(key, "it started a command after its run");
    entry.bytes = process.sandbox.memoryBytes();
    this.#log.debug(
      { agent: process.spec.agent.name, spare: process.isSpare, bytes: entry.bytes },
      "a process is warm",
    );
    this.#trim();
  }

  #trim(): void {
    const most = this.#limits.memory_mb * MB;
    for (const [key, { bytes }] of this.#entries) if (bytes > most) this.#evict(key, "it is too large");
    const total = (): number => [...this.#entries.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    for (const key of this.#entries.keys()) {
      if (this.#entries.size > this.#limits.processes || total() > most) this.#evict(key, "the pool is full");
    }
  }

  #evict(key: string, why: string): void {
    const process = this.take(key);
    if (!process) return;
    this.#log.debug({ agent: process.spec.agent.name }, `closing a warm process, since ${why}`);
    const closed = process
      .close()
      .catch((error) => this.#log.warn(`A warm process could not be closed: ${messageOf(error)}`))
      .finally(() => this.#closing.delete(process));
    this.#closing.set(process, { key, closed });
  }
}
