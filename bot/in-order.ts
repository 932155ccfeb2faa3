/** Runs the steps of one key in the order given, whether or not earlier ones fail. Keys never wait for each other. */
export function inOrderByKey(): (key: string, step: () => Promise<unknown>) => Promise<void> {
  const latest = new Map<string, Promise<unknown>>();
  return async (key, step) => {
    const done = (latest.get(key) ?? Promise.resolve()).then(step, step);
    latest.set(key, done);
    try {
      await done;
    } finally {
      if (latest.get(key) === done) latest.delete(key);
    }
  };
}
