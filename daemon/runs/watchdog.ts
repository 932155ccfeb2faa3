import prettyMs from "pretty-ms";
import type { Claim } from "../../core/protocol/claim.ts";
import type { Failure, RunEvent } from "../../core/protocol/run-events.ts";
import type { HostSettings } from "../host/host-settings.ts";
import { MB } from "../host/shortage.ts";

type HostLimits = Pick<HostSettings, "name" | "preparation" | "run_memory_mb">;

const MEMORY_CHECK_MS = 1000;

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function startTimer(ms: number, onTime: () => void): NodeJS.Timeout {
  return setTimeout(onTime, Math.min(ms, LONGEST_TIMER_MS));
}

/** Fails a run that passes one of its limits. */
export class Watchdog {
  readonly #limits: Claim["limits"];
  readonly #host: HostLimits;
  readonly #fail: (failure: Failure) => void;
  readonly #openTools = new Set<string>();
  #excuses = 0;
  #silence?: NodeJS.Timeout;
  #deadline?: NodeJS.Timeout;
  #memory?: NodeJS.Timeout;

  constructor(limits: Claim["limits"], host: HostLimits, fail: (failure: Failure) => void) {
    this.#limits = limits;
    this.#host = host;
    this.#fail = fail;
  }

  preparing(): void {
    this.stop();
    const ms = this.#host.preparation;
    this.#deadline = this.#failIn(
      ms,
      "preparation_timeout",
      (time) =>
        `Preparing the run took more than ${time}. ` +
        "Check that the host can reach the project's repositories, and that its `services` and `setup` end. " +
        "If it needs longer, raise `preparation` in the daemon's settings.",
    );
  }

  running(memoryBytes: () => number): void {
    this.stop();
    const ms = this.#limits.runMs;
    this.#deadline = this.#failIn(
      ms,
      "timeout",
      (time) => `The run was stopped after ${time}. Split the work, or raise \`limits.run\`.`,
    );
    this.#watchSilence();
    const { name, run_memory_mb: most } = this.#host;
    if (!most) return;
    const message = `The run used more than ${most} MB of memory and was stopped. The limit is \`run_memory_mb\` on ${name}.`;
    this.#memory = setInterval(() => {
      if (memoryBytes() > most * MB) this.#fail({ kind: "error", message });
    }, MEMORY_CHECK_MS);
  }

  onActivity(): void {
    this.#silence?.refresh();
  }

  /** Silence is no stall while the agent waits for a person. */
  async excuse<Result>(waiting: Promise<Result>): Promise<Result> {
    this.#excuses++;
    try {
      return await waiting;
    } finally {
      this.#excuses--;
      this.onActivity();
    }
  }

  onEvent(event: RunEvent): void {
    const wasInTool = this.#openTools.size > 0;
    if (event.type === "tool_call") this.#openTools.add(event.id);
    if (event.type === "tool_result") this.#openTools.delete(event.id);
    if (this.#silence && wasInTool !== this.#openTools.size > 0) this.#watchSilence();
    else this.onActivity();
  }

  stop(): void {
    for (const timer of [this.#silence, this.#deadline, this.#memory]) clearTimeout(timer);
    this.#silence = undefined;
    this.#openTools.clear();
  }

  #watchSilence(): void {
    clearTimeout(this.#silence);
    const { idleMs, toolCallMs } = this.#limits;
    this.#silence =
      this.#openTools.size > 0
        ? this.#failIn(
            toolCallMs,
            "stalled",
            (time) =>
              `A tool call was silent for ${time}, so the agent was stopped. The limit is \`limits.tool_call\`.`,
          )
        : this.#failIn(
            idleMs,
            "stalled",
            (time) => `The agent was silent for ${time} and was stopped. The limit is \`limits.idle\`.`,
          );
  }

  #failIn(ms: number, kind: Failure["kind"], describe: (time: string) => string): NodeJS.Timeout {
    return startTimer(ms, () => {
      if (kind !== "stalled" || this.#excuses === 0) this.#fail({ kind, message: describe(prettyMs(ms)) });
    });
  }
}
