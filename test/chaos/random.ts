import { createHash } from "node:crypto";

export type Random = ReturnType<typeof seeded>;

/** The same seed gives the same numbers. */
export function seeded(seed: string) {
  let count = 0;
  const next = () => createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit: number) => Math.floor(next() * limit);
  return { next, below, pick: <Item>(items: Item[]) => items[below(items.length)] };
}
