/** The host's slots, numbered from 1 and shared by its workspaces. */
export interface Slots {
  /** Takes up to `most` free slots, lowest first. */
  take(most: number): number[];
  release(slots: number[]): void;
  onFree(listener: () => void): void;
}

export function createSlots(count: number): Slots {
  const free = Array.from({ length: count }, (_, index) => index + 1);
  const listeners: (() => void)[] = [];
  return {
    take: (most) => free.splice(0, most),
    release(slots) {
      if (slots.length === 0) return;
      free.push(...slots);
      free.sort((a, b) => a - b);
      // The first to hear goes last next time, so that a busy workspace cannot starve the others.
      listeners.push(...listeners.splice(0, 1));
      for (const listener of [...listeners]) listener();
    },
    onFree: (listener) => void listeners.push(listener),
  };
}
