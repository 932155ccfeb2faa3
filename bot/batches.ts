/** A batch holds its rows' locks until it commits, so it stays short. */
const LARGEST_BATCH = 100;

/**
 * Stores an item at once if nothing is being stored. Those that arrive meanwhile go together in the next batch, so
 * batches grow with the load and nothing waits for one to fill. Of a batch that fails, each item is tried alone.
 */
export function inBatches<Item>(store: (items: Item[]) => Promise<void>): (item: Item) => Promise<void> {
  const waiting: { item: Item; settle(stored: Promise<void>): void }[] = [];
  let storing = false;

  async function drain(): Promise<void> {
    while (waiting.length > 0) {
      const batch = waiting.splice(0, LARGEST_BATCH);
      const stored = store(batch.map(({ item }) => item));
      for (const { item, settle } of batch) settle(batch.length > 1 ? stored.catch(() => store([item])) : stored);
      await stored.catch(() => {});
    }
    storing = false;
  }

  return (item) =>
    new Promise((settle) => {
      waiting.push({ item, settle });
      if (storing) return;
      storing = true;
      // Lets the other messages of the same network read join.
      setImmediate(drain);
    });
}
