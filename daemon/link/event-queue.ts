import type { RunEvent } from "../../core/protocol/run-events.ts";
import type { RedactionStream, Redactor } from "../../core/redaction.ts";

/** All in UTF-16 units. */
const LONGEST_TEXT = 128 * 1024;
const LARGEST_BATCH = 512 * 1024;
const MOST_WAITING = 4 * 2 ** 20;
const MOST_IN_A_RUN = 64 * 2 ** 20;
/** What an event counts for besides its text. */
const OVERHEAD = 64;

type Streamed = "text" | "thinking";

/** A run's events on their way to the bot: redacted, clipped, and bounded however fast they come. */
export class EventQueue {
  readonly #redactor: Redactor;
  #waiting: RunEvent[] = [];
  #waitingSize = 0;
  #sentSize = 0;
  #leftOut = 0;
  #stream?: { type: Streamed; text: RedactionStream };

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  add(event: RunEvent): void {
    if (event.type !== this.#stream?.type) this.#flush();
    if (isStreamed(event)) {
      // A secret may be split between two events.
      this.#stream ??= { type: event.type, text: this.#redactor.stream() };
      this.#pushText(event.type, this.#stream.text.write(event.text));
    } else this.#push(sizeOf(event) > LONGEST_TEXT ? clipped(this.#redactor.redactJson(event)) : event);
  }

  /** No event follows. */
  end(): void {
    this.#flush();
    this.#sentSize = Number.NEGATIVE_INFINITY;
  }

  /** The oldest events, as many as fit one message. Past a run's limit, only its last ones are sent, after `end`. */
  takeBatch(): RunEvent[] {
    if (this.#sentSize > MOST_IN_A_RUN) return [];
    let size = 0;
    let count = 0;
    for (const event of this.#waiting) {
      if (size >= LARGEST_BATCH) break;
      size += sizeOf(event);
      count++;
    }
    this.#waitingSize -= size;
    this.#sentSize += size;
    // Whole events are redacted only now, so that those which give way cost nothing.
    const batch = this.#waiting
      .splice(0, count)
      .map((event) => (isStreamed(event) ? event : this.#redactor.redactJson(event)));
    if (this.#leftOut > 0)
      batch.unshift({ type: "error", text: `${this.#leftOut} events are left out here: there was too much output.` });
    this.#leftOut = 0;
    return batch;
  }

  #flush(): void {
    if (!this.#stream) return;
    const { type, text } = this.#stream;
    const tail = text.end();
    const last = this.#waiting.at(-1);
    this.#stream = undefined;
    if (last?.type === type && last.text.length + tail.length <= LONGEST_TEXT) {
      last.text += tail;
      this.#waitingSize += tail.length;
    } else this.#pushText(type, tail);
  }

  #pushText(type: Streamed, text: string): void {
    if (text) this.#push({ type, text: clip(text) });
  }

  #push(event: RunEvent): void {
    this.#waiting.push(event);
    this.#waitingSize += sizeOf(event);
    if (this.#waitingSize > MOST_WAITING) this.#dropOlderHalf();
  }

  /** Usage stays, because cost is added up from it. */
  #dropOlderHalf(): void {
    this.#waiting = this.#waiting.filter((event) => {
      if (event.type === "usage" || this.#waitingSize <= MOST_WAITING / 2) return true;
      this.#waitingSize -= sizeOf(event);
      this.#leftOut++;
      return false;
    });
  }
}

function isStreamed(event: RunEvent): event is Extract<RunEvent, { type: Streamed }> {
  return event.type === "text" || event.type === "thinking";
}

function sizeOf(event: RunEvent): number {
  return Object.values(event).reduce<number>(
    (sum, value) => sum + (typeof value === "string" ? value.length : 0),
    OVERHEAD,
  );
}

function clipped(event: RunEvent): RunEvent {
  const fields = Object.entries(event).map(([key, value]) => [key, typeof value === "string" ? clip(value) : value]);
  return Object.fromEntries(fields);
}

/** Keeps the start and the end. The copy mends a torn character, and lets the long original be collected. */
function clip(text: string): string {
  if (text.length <= LONGEST_TEXT) return text;
  const half = LONGEST_TEXT / 2;
  const gap = `\n[${text.length - LONGEST_TEXT} characters left out]\n`;
  return Buffer.from(text.slice(0, half) + gap + text.slice(-half)).toString();
}
