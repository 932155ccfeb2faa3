import type { Claim } from "../../core/protocol/claim.ts";
import type { Failure, Outcome } from "../../core/protocol/run-events.ts";
import { RunFailure } from "../providers/provider.ts";
import { executeRun } from "../runs/execute-run.ts";
import type { Workspace } from "../workspace.ts";
import type { Ending, OutcomeStore } from "./outcome-store.ts";
import { deliver, Reporter } from "./reporter.ts";

interface HeldRun {
  /** Ends the execution. */
  stop: AbortController;
  /** Ends the reporting. */
  abandon: AbortController;
  /** The bot has cancelled it, or given it to another host. */
  dropped: boolean;
  /** Its processes are gone and its outcome, if it has one, is on disk. */
  executed: Promise<unknown>;
  /** Nothing more is done for it. */
  settled: Promise<unknown>;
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
    for (const ending of store.found) this.#hold(ending.run, async () => ending, { saved: true });
  }

  get ids(): string[] {
    return [...this.#runs].filter(([, { dropped }]) => !dropped).map(([id]) => id);
  }

  start(claim: Claim, slot: number): void {
    const { link, slots, redactor } = this.#workspace;
    const log = this.#workspace.log.child({ run: claim.run });
    const pair = JSON.stringify([claim.queueKey, claim.agent.name]);
    const earlier = this.#runs.get(claim.run);
    if (earlier && !earlier.dropped) {
      slots.release([slot]);
      return;
    }
    earlier?.abandon.abort();
    this.#hold(claim.run, async (stop, abandoned) => {
      const reporter = new Reporter(claim.run, link.persistent(abandoned), redactor, log);
      const execution = Promise.resolve(this.#pairs.get(pair)).then(() =>
        executeRun({ claim, slot, stop, reporter, log, workspace: this.#workspace }),
      );
      this.#pairs.set(pair, execution);
      const outcome = await execution;
      if (this.#pairs.get(pair) === execution) this.#pairs.delete(pair);
      slots.release([slot]);
      return reporter.end(outcome);
    });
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

  #hold(
    id: string,
    execute: (stop: AbortController, abandoned: AbortSignal) => Promise<Ending>,
    { saved } = { saved: false },
  ): void {
    const { link, log } = this.#workspace;
    const stop = new AbortController();
    const abandon = new AbortController();
    const isDropped = (): boolean => held.dropped;
    const ending = execute(stop, abandon.signal);
    // Saved and sent side by side, so that the reply does not wait for the disk.
    const executed = ending.then((ended) => (saved || isDropped() ? undefined : this.#store.save(ended)));
    const delivered = ending
      .then((ended) => deliver(ended, link.persistent(abandon.signal), log.child({ run: id }), isDropped))
      .then(
        () => true,
        () => false,
      );
    const settled = (async () => {
      const done = (await delivered) || isDropped();
      if (done) this.#onDelivered();
      await executed;
      if (done) await this.#store.remove(id);
      if (this.#runs.get(id) === held) this.#runs.delete(id);
    })().catch((error: unknown) => log.error({ err: error, run: id }, "A run could not be settled."));
    const held: HeldRun = { stop, abandon, dropped: false, executed, settled };
    this.#runs.set(id, held);
  }
}
