/** Runs the steps of one key in the order given, whether or not earlier ones fail. Keys never wait for each other. */
export function inOrderByKey(): <Result>(key: string, step: () => Promise<Result>) => Promise<Result> {
  const latest = new Map<string, Promise<unknown>>();
  return async (key, step) => {
    const done = (latest.get(key) ?? Promise.resolve()).then(step, step);
    latest.set(key, done);
    try {
      return await done;
    } finally {
      if (latest.get(key) === done) latest.delete(key);
    }
  };
}
