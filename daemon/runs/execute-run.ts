import { messageOf, UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import type { Failure, Outcome } from "../../core/protocol/run-events.ts";
import type { Reporter } from "../link/reporter.ts";
import { RunFailure } from "../providers/provider.ts";
import type { Workspace } from "../workspace.ts";
import { prepareRun } from "./prepare-run.ts";
import { takeTurn } from "./take-turn.ts";
import { Watchdog } from "./watchdog.ts";

export interface RunOrder {
  claim: Claim;
  slot: number;
  workspace: Workspace;
  /** Aborted, with a `RunFailure`, to end the run early. */
  stop: AbortController;
  reporter: Reporter;
  log: Logger;
}

/** What the steps of one run share. */
export interface Run extends Omit<RunOrder, "stop"> {
  signal: AbortSignal;
  watchdog: Watchdog;
  /** Says that the agent has answered, so that work which would have slowed its start may go ahead. */
  started(): void;
  /** Ends the run early, as a failure. */
  fail(error: UserError): void;
  /** What the host could not provide. The thread is told with the outcome. */
  warnings: Set<string>;
  /** Registers what must be undone however the run ends. The last is undone first. */
  defer(cleanup: () => unknown): void;
}

/** Never rejects. When it resolves, nothing that the run started is left, but for a process in the warm pool. */
export async function executeRun({ stop, ...order }: RunOrder): Promise<Outcome> {
  const { claim, workspace, log } = order;
  const { signal } = stop;
  const cleanups: (() => unknown)[] = [];
  const watchdog = new Watchdog(claim.limits, workspace.host, (failure) => stop.abort(new RunFailure(failure)));
  const started = workspace.lull.starting();
  const run: Run = {
    ...order,
    signal,
    watchdog,
    started,
    fail: (error) => stop.abort(error),
    warnings: new Set(),
    defer: (cleanup) => cleanups.push(cleanup),
  };
  const withWarnings = (outcome: Outcome): Outcome =>
    run.warnings.size > 0 ? { ...outcome, warnings: [...run.warnings] } : outcome;
  try {
    signal.throwIfAborted();
    watchdog.preparing();
    return withWarnings(await takeTurn(run, await prepareRun(run)));
  } catch (error) {
    return withWarnings({ state: "failed", failure: failureFrom(signal.aborted ? signal.reason : error, log) });
  } finally {
    watchdog.stop();
    started();
    // Ends what the agent's commands still wait for.
    stop.abort();
    for (const cleanup of cleanups.reverse()) {
      try {
        await cleanup();
      } catch (error) {
        log.error({ err: error }, "Cleaning up after a run failed.");
      }
    }
  }
}

function failureFrom(error: unknown, log: Logger): Failure {
  if (error instanceof RunFailure) return error.failure;
  if (error instanceof UserError) return { kind: "error", message: error.message };
  log.error({ err: error }, "A run failed unexpectedly.");
  return { kind: "error", message: `The host could not execute the run: ${messageOf(error)}` };
}
