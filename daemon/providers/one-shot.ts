import { failed, failureOf } from "./failures.ts";
import { type Exit, type Invocation, type Program, startProgram } from "./program.ts";
import { type ProviderProcess, type ProviderSpec, RunFailure, type TurnObserver, type TurnResult } from "./provider.ts";

/** One execution of a CLI that takes a single prompt. */
export interface Shot extends Invocation {
  stdin: string;
  /** Gets stdout as it comes. Throwing ends the program and fails the turn. */
  read(text: string): void;
  result(exit: Exit): TurnResult;
}

/** Launches only in `turn`, because such a program may set to work without waiting for its prompt. */
export function oneShot(
  spec: ProviderSpec,
  plan: (prompt: string, observer: TurnObserver) => Shot | TurnResult,
): ProviderProcess {
  let alive = true;
  let closed = false;
  let starting: Promise<Program> | undefined;

  async function stop(): Promise<void> {
    const program = await starting?.catch(() => undefined);
    await program?.child.kill();
    await program?.ended;
  }

  async function run(prompt: string, observer: TurnObserver): Promise<TurnResult> {
    if (closed) return failed("error", "The run was stopped before its program started.");
    const shot = plan(prompt, observer);
    if ("state" in shot) return shot;
    let refusal: unknown;
    starting = startProgram(spec, shot, (text) => {
      if (refusal) return;
      observer.onActivity();
      try {
        shot.read(text);
      } catch (error) {
        refusal = error;
        void stop();
      }
    });
    const { child, ended } = await starting;
    child.stderr.on("data", () => observer.onActivity());
    child.stdin.end(shot.stdin);
    const exit = await ended;
    if (refusal) throw refusal;
    return shot.result(exit);
  }

  return {
    get alive() {
      return alive;
    },
    turn(prompt, observer) {
      alive = false;
      return run(prompt, observer).catch(failureOf);
    },
    close() {
      alive = false;
      closed = true;
      return stop();
    },
  };
}

const MAX_OUTPUT_MIB = 16;

/** Holds a program's whole output, and refuses more than a reply can be. */
export class Output {
  text = "";
  #bytes = 0;

  add(text: string): void {
    this.#bytes += Buffer.byteLength(text);
    if (this.#bytes > MAX_OUTPUT_MIB * 1024 * 1024) {
      const message = `The program printed more than ${MAX_OUTPUT_MIB} MiB and was stopped. Its standard output is the reply: write bulk output to a file.`;
      throw new RunFailure({ kind: "error", message });
    }
    this.text += text;
  }
}
