import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { type Cli, invocationOf } from "./cli.ts";
import { classifyExit, failed, failureOf, hasKind } from "./failures.ts";
import { jsonLines } from "./json-lines.ts";
import { type Program, startProgram } from "./program.ts";
import type { Provider, ProviderProcess, ProviderSpec, TurnObserver, TurnResult } from "./provider.ts";
import { Turn } from "./turn.ts";

/** How long a CLI gets to stop its turn and report its usage, and then to save its session and exit. */
const GRACE_MS = 400;

/** A protocol of JSON lines in both directions. */
export interface Driver {
  receive(message: object): void;
  /** Starts or resumes the session. A result means that it could not, and is what the first turn gives. */
  handshake(): Promise<TurnResult | undefined>;
  /** Runs one turn to its end. */
  prompt(text: string, turn: Turn): Promise<TurnResult>;
  /** Sends the text; `turn.settleSteer(id, …)` must follow, unless the turn ends first. */
  steer?(id: string, text: string, turn: Turn): void;
  /** Whether it calls `turn.ask` before tools. */
  asks: boolean;
  interrupt(): void;
}

/** What a driver has of its process. */
export interface Line {
  send(message: object): void;
  readonly turn: Turn | undefined;
}

export function longLived<Row extends Cli>(
  cli: Row,
  createDriver: (line: Line, spec: ProviderSpec, cli: Row) => Driver,
): Provider {
  return {
    ...cli,
    longLived: true,
    start: (spec) => new LongLivedProcess(cli, spec, (line) => createDriver(line, spec, cli)).start(),
  };
}

class LongLivedProcess implements ProviderProcess {
  readonly steer?: ProviderProcess["steer"];
  readonly answer?: ProviderProcess["answer"];
  died = false;
  readonly #cli: Cli;
  readonly #spec: ProviderSpec;
  readonly #driver: Driver;
  #program: Program | undefined;
  #turn: Turn | undefined;
  #hasHistory: boolean;
  /** Why it takes no more turns. */
  #ending: TurnResult | undefined;
  /** Ends the handshake or turn in progress. */
  #abandon: ((result: TurnResult) => void) | undefined;
  #working: Promise<unknown> | undefined;
  #closing: Promise<void> | undefined;

  constructor(cli: Cli, spec: ProviderSpec, createDriver: (line: Line) => Driver) {
    this.#cli = cli;
    this.#spec = spec;
    this.#hasHistory = spec.session !== undefined;
    const self = this;
    this.#driver = createDriver({
      send: (message) => void this.#program?.child.stdin.write(`${JSON.stringify(message)}\n`),
      get turn() {
        return self.#turn;
      },
    });
    if (this.#driver.steer) this.steer = (text) => this.#steer(text);
    if (this.#driver.asks) this.answer = (id, approved) => this.#turn?.decide(id, approved);
  }

  get alive(): boolean {
    return this.#ending === undefined;
  }

  async start(): Promise<this> {
    const refusal = await this.#unlessEnded(async () => {
      await this.#launch();
      return this.#driver.handshake();
    });
    if (refusal) {
      this.#ending = refusal;
      await this.close();
    }
    return this;
  }

  async turn(prompt: string, observer: TurnObserver): Promise<TurnResult> {
    if (this.#ending) return this.#ending;
    const turn = new Turn(observer);
    this.#turn = turn;
    const result = await this.#unlessEnded(() => this.#driver.prompt(prompt, turn));
    // The CLI may still hold a steer that now goes to a follow-up, and would act on it with nobody listening.
    const isSpent = result.state !== "completed" || turn.hasWaitingSteers;
    this.#turn = undefined;
    turn.end();
    if (isSpent) void this.close();
    const isRejected = this.#hasHistory && !turn.usedTool && hasKind(result, "history_rejected");
    this.#hasHistory = true;
    return isRejected ? { state: "resume_rejected" } : result;
  }

  close(): Promise<void> {
    this.#ending ??= failed("error", `${this.#cli.title} was stopped.`);
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  async #launch(): Promise<void> {
    const read = jsonLines((message) => this.#driver.receive(message));
    this.#program = await startProgram(this.#spec, invocationOf(this.#cli, this.#spec), (text) => {
      this.#turn?.observer.onActivity();
      try {
        read(text);
      } catch (error) {
        this.#end(failureOf(error));
      }
    });
    void this.#program.ended.then((exit) => {
      this.died = this.alive;
      this.#end(classifyExit(this.#cli, exit));
    });
  }

  #end(result: TurnResult): void {
    this.#ending ??= result;
    this.#abandon?.(this.#ending);
  }

  #unlessEnded<Result>(work: () => Promise<Result>): Promise<Result | TurnResult> {
    const working = new Promise<Result | TurnResult>((resolve) => {
      this.#abandon = resolve;
      work().then(resolve, (error: unknown) => resolve(failureOf(error)));
    });
    this.#working = working;
    return working;
  }

  async #steer(text: string): Promise<boolean> {
    if (!this.#turn || this.#ending) return false;
    const id = randomUUID();
    const taken = this.#turn.awaitSteer(id);
    this.#driver.steer?.(id, text, this.#turn);
    return taken;
  }

  async #stop(): Promise<void> {
    if (!this.#program) return;
    const { child, ended } = this.#program;
    const grace = (): Promise<void> => delay(GRACE_MS, undefined, { ref: false });
    if (this.#turn) {
      this.#driver.interrupt();
      await Promise.race([this.#working, grace()]);
    }
    child.stdin.end();
    await Promise.race([ended, grace()]);
    await child.kill();
    await ended;
  }
}
