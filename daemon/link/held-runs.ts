import type { Claim } from "../../core/protocol/claim.ts";
import type { Failure, Outcome } from "../../core/protocol/run-events.ts";
import { RunFailure } from "../providers/provider.ts";
import { pairOf } from "../runs/agent-process.ts";
import { executeRun } from "../runs/execute-run.ts";
import type { Workspace } from "../workspace.ts";
import type { Ending, OutcomeStore } from "./outcome-store.ts";
import { deliver, Reporter } from "./reporter.ts";

interface HeldRun {
  id: string;
  /** Ends the execution. */
  stop: AbortController;
  /** Ends the reporting. */
  abandon: AbortController;
  /** The bot has cancelled it, or given it to another host. */
  dropped: boolean;
  /** Its processes are gone and its outcome, if it has one, is on disk. */
  executed?: Promise<void>;
  /** Nothing more is done for it. */
  settled?: Promise<void>;
}

/** A workspace's runs on this host, each from its claim until the bot has its outcome. */
export class HeldRuns {
  readonly #workspace: Workspace;
  readonly #store: OutcomeStore;
  readonly #onDelivered: () => void;
  readonly #runs = new Map<string, HeldRun>();
  /** Each pair's latest execution. A cancelled one takes a moment to die, and the next must not overlap it. */
  readonly #pairs = new Map<string, Promise<Outcome>>();

  constructor(workspace: Workspace, store: OutcomeStore, onDelivered: () => void) {
    this.#workspace = workspace;
    this.#store = store;
    this.#onDelivered = onDelivered;
    for (const ending of store.found.splice(0)) {
      const run = this.#hold(ending.run);
      run.settled = this.#settle(run, ending);
    }
  }

  get ids(): string[] {
    return [...this.#runs].filter(([, { dropped }]) => !dropped).map(([id]) => id);
  }

  start(claim: Claim, slot: number): void {
    const earlier = this.#runs.get(claim.run);
    if (earlier && !earlier.dropped) {
      this.#workspace.slots.release([slot]);
      return;
    }
    earlier?.abandon.abort();
    const run = this.#hold(claim.run);
    const ending = this.#execute(run, claim, slot);
    // Saved and sent side by side, so that the reply does not wait for the disk.
    run.executed = ending.then((ended) => (run.dropped ? undefined : this.#store.save(ended)));
    run.settled = this.#settle(run, ending);
  }

  /** Kills a run and discards its result. */
  drop(id: string): void {
    const run = this.#runs.get(id);
    if (!run) return;
    run.dropped = true;
    run.stop.abort(new RunFailure({ kind: "error", message: "The run was cancelled." }));
  }

  /** Ends every execution with this failure. */
  fail(failure: Failure): void {
    for (const { stop } of this.#runs.values()) stop.abort(new RunFailure(failure));
  }

  async executed(): Promise<void> {
    await Promise.all([...this.#runs.values()].map((run) => run.executed));
  }

  async settled(): Promise<void> {
    await Promise.all([...this.#runs.values()].map((run) => run.settled));
  }

  /** Leaves undelivered outcomes on disk, for the next start. */
  abandon(): void {
    for (const { abandon } of this.#runs.values()) abandon.abort();
  }

  #hold(id: string): HeldRun {
    const run: HeldRun = { id, stop: new AbortController(), abandon: new AbortController(), dropped: false };
    this.#runs.set(id, run);
    return run;
  }

  async #execute(run: HeldRun, claim: Claim, slot: number): Promise<Ending> {
    const workspace = this.#workspace;
    const log = workspace.log.child({ run: run.id, thread: claim.thread.ref });
    log.info({ agent: claim.agent.name, slot }, "executing a run");
    const reporter = new Reporter(run.id, workspace.link.persistent(run.abandon.signal), workspace.redactor, log);
    const pair = pairOf(claim);
    const execution = Promise.resolve(this.#pairs.get(pair)).then(() =>
      executeRun({ claim, slot, stop: run.stop, reporter, log, workspace }),
    );
    this.#pairs.set(pair, execution);
    const outcome = await execution;
    log.info({ agent: claim.agent.name, state: run.dropped ? "cancelled" : outcome.state }, "executed a run");
    if (this.#pairs.get(pair) === execution) this.#pairs.delete(pair);
    workspace.slots.release([slot]);
    return reporter.end(outcome);
  }

  async #settle(run: HeldRun, ending: Ending | Promise<Ending>): Promise<void> {
    const { link, log } = this.#workspace;
    try {
      await deliver(await ending, link.persistent(run.abandon.signal), log.child({ run: run.id }), () => run.dropped);
      this.#onDelivered();
      await run.executed;
      await this.#store.remove(run.id);
    } catch (error) {
      if (!run.abandon.signal.aborted) log.error({ err: error, run: run.id }, "A run could not be settled.");
    }
    if (this.#runs.get(run.id) === run) this.#runs.delete(run.id);
  }
}
