/** Hand-offs come in bursts, so the end of one start is likely to be followed by another. */
const QUIET_MS = 500;
/** A run that takes longer to show a first event is waiting for something other than the processor. */
const LONGEST_START_MS = 10_000;

/** Finds the moments in which no run on the host is starting, for work that must not slow one down. */
export interface Lull {
  /** Call the result, once or more, when the run has started or ended. */
  starting(): () => void;
  next(): Promise<void>;
}

export function createLull(): Lull {
  const starts = new Set<NodeJS.Timeout>();
  const waiting: (() => void)[] = [];
  let quiet: NodeJS.Timeout | undefined;

  function restartQuiet(): void {
    clearTimeout(quiet);
    if (starts.size > 0 || waiting.length === 0) return;
    quiet = setTimeout(() => {
      for (const resolve of waiting.splice(0)) resolve();
    }, QUIET_MS).unref();
  }

  return {
    starting() {
      const started = (): void => {
        clearTimeout(timer);
        if (starts.delete(timer)) restartQuiet();
      };
      const timer = setTimeout(started, LONGEST_START_MS).unref();
      starts.add(timer);
      restartQuiet();
      return started;
    },
    next: () =>
      new Promise((resolve) => {
        waiting.push(resolve);
        restartQuiet();
      }),
  };
}
