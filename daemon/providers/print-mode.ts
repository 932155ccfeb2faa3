import { type Cli, invocationOf } from "./cli.ts";
import { classifyExit, hasKind } from "./failures.ts";
import { jsonLines } from "./json-lines.ts";
import { oneShot } from "./one-shot.ts";
import type { Provider, ProviderSpec, TurnResult } from "./provider.ts";
import { Turn } from "./turn.ts";

const UNKNOWN_SESSION =
  /(session|conversation|chat).{0,80}(not found|does not exist)|(unknown|no such|invalid) (session|conversation|chat)/i;

/** A protocol in which a process takes one prompt, prints JSON lines and exits. */
export interface PrintDriver {
  /** For a CLI that does not refuse an unknown session itself. */
  knowsSession?(session: string): boolean;
  /** Hands over the prompt, on standard input or in further arguments. */
  input(prompt: string): { stdin?: string; args?: string[] };
  /** Gives the turn's result once a message settles it. */
  receive(message: object): TurnResult | undefined;
  receiveText?(line: string): void;
  /** The result, where only the whole output gives it. */
  finish?(): TurnResult | undefined;
}

export function printMode(cli: Cli, createDriver: (turn: Turn, spec: ProviderSpec, cli: Cli) => PrintDriver): Provider {
  const start: Provider["start"] = async (spec) =>
    oneShot(spec, (prompt, observer) => {
      const turn = new Turn(observer);
      const driver = createDriver(turn, spec, cli);
      if (spec.session && driver.knowsSession?.(spec.session) === false) return { state: "resume_rejected" };
      let settled: TurnResult | undefined;
      const read = jsonLines((message) => {
        settled ??= driver.receive(message);
      }, driver.receiveText);
      const { stdin = "", args = [] } = driver.input(prompt);
      const invocation = invocationOf(cli, spec);
      return {
        ...invocation,
        command: [...invocation.command, ...args],
        stdin,
        read,
        result(exit) {
          read("\n");
          turn.end();
          const result = settled ?? driver.finish?.() ?? classifyExit(cli, exit);
          const isUnknown = result.state === "failed" && UNKNOWN_SESSION.test(result.failure.message);
          const isRejected = spec.session && !turn.usedTool && (isUnknown || hasKind(result, "history_rejected"));
          return isRejected ? { state: "resume_rejected" } : result;
        },
      };
    });
  return { ...cli, longLived: false, start };
}
