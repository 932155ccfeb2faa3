/** How a serving process comes to stop. */
export interface Ending {
  /** Resolves at the first signal, and rejects after `fail`. */
  begun: Promise<void>;
  /** Resolves at the second signal. */
  hurried: Promise<void>;
  /** Whether active runs get time to finish: after SIGTERM, but not after Ctrl-C. */
  patient: boolean;
  fail(error: Error): void;
}

export function watchForEnding(): Ending {
  let begin = (): void => {};
  let hurry = (): void => {};
  let fail: Ending["fail"] = () => {};
  const begun = new Promise<void>((resolve, reject) => {
    [begin, fail] = [resolve, reject];
  });
  const hurried = new Promise<void>((resolve) => {
    hurry = resolve;
  });
  const ending: Ending = { begun, hurried, patient: false, fail };

  // No signal ends the process outright: npm passes on the Ctrl-C that the terminal has already sent.
  let signals = 0;
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    process.on(signal, () => {
      ending.patient = ++signals === 1 && signal === "SIGTERM";
      if (signals === 1) begin();
      else hurry();
    });
  }
  return ending;
}
