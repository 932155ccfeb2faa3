import { setImmediate as nextTurn } from "node:timers/promises";
import { UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { MAX_MESSAGE_BYTES } from "../../core/protocol/methods.ts";
import type { Outcome, RunEvent } from "../../core/protocol/run-events.ts";
import type { Redactor } from "../../core/redaction.ts";
import { EventQueue } from "./event-queue.ts";
import type { Bot } from "./link.ts";
import type { Ending } from "./outcome-store.ts";

type Update = Ending["updates"][number];
type Batch = Ending["batches"][number];

/** Tells the bot about one run, in order, without making the run wait. `bot` repeats a call until it is answered. */
export class Reporter {
  readonly #run: string;
  readonly #bot: Bot;
  readonly #redactor: Redactor;
  readonly #log: Logger;
  readonly #events: EventQueue;
  /** Each stays until the bot has answered it. */
  readonly #updates: Update[] = [];
  #batch?: Batch;
  #nextEvent = 1;
  #sending = false;
  #ended = false;

  constructor(run: string, bot: Bot, redactor: Redactor, log: Logger) {
    this.#run = run;
    this.#bot = bot;
    this.#redactor = redactor;
    this.#log = log;
    this.#events = new EventQueue(redactor);
  }

  update(fields: Omit<Update, "run">): void {
    this.#updates.push({ run: this.#run, ...fields });
    void this.#send();
  }

  event(event: RunEvent): void {
    if (this.#ended) return;
    this.#events.add(event);
    void this.#send();
  }

  /** Stops sending, and gives what is left to deliver. */
  end(outcome: Outcome): Ending {
    this.#ended = true;
    this.#events.end();
    const batches: Batch[] = [];
    for (let batch = this.#batch ?? this.#takeBatch(); batch; batch = this.#takeBatch()) batches.push(batch);
    return {
      run: this.#run,
      outcome: sendable(this.#redactor.redactJson(outcome)),
      updates: [...this.#updates],
      batches,
    };
  }

  /** One call at a time: what comes in meanwhile makes the next batch, so only a busy run is batched. */
  async #send(): Promise<void> {
    if (this.#sending) return;
    this.#sending = true;
    // Gathers the events of one chunk of output, and lets a starting run write its prompt first.
    await nextTurn();
    try {
      while (!this.#ended) {
        const updates = this.#updates.length;
        if (updates > 0) {
          await skipRefusal(this.#bot.call("run.update", Object.assign({}, ...this.#updates)), this.#log);
          this.#updates.splice(0, updates);
          continue;
        }
        this.#batch = this.#takeBatch();
        if (!this.#batch) break;
        await skipRefusal(this.#bot.call("run.events", this.#batch), this.#log);
        this.#batch = undefined;
      }
    } catch {
      // The daemon is stopping.
      return;
    }
    this.#sending = false;
  }

  #takeBatch(): Batch | undefined {
    const events = this.#events.takeBatch();
    const from = this.#nextEvent;
    this.#nextEvent += events.length;
    return events.length > 0 ? { run: this.#run, from, events } : undefined;
  }
}

/** Resolves when the bot has it all, or has refused it for good. */
export async function deliver(ending: Ending, bot: Bot, log: Logger, isDropped: () => boolean): Promise<void> {
  const { run, outcome, updates, batches } = ending;
  if (updates.length > 0) await skipRefusal(bot.call("run.update", Object.assign({}, ...updates)), log);
  for (const batch of batches) await skipRefusal(bot.call("run.events", batch), log);
  // A cancelled run's result is discarded, but its last events say what it cost.
  if (!isDropped()) await skipRefusal(bot.call("run.finish", { run, outcome }), log);
}

/** The bot would drop the link on a larger message, each time that it was sent. */
function sendable(outcome: Outcome): Outcome {
  if (Buffer.byteLength(JSON.stringify(outcome)) < MAX_MESSAGE_BYTES - 1024) return outcome;
  const message = "The reply is too large to deliver. Write bulk or binary output to a file.";
  return { state: "failed", failure: { kind: "error", message } };
}

async function skipRefusal(call: Promise<null>, log: Logger): Promise<void> {
  try {
    await call;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    log.warn(`The bot refused a report: ${error.message}`);
  }
}
