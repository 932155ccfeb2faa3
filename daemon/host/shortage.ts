import { readFileSync, statfsSync } from "node:fs";
import { freemem, totalmem } from "node:os";
import type { HostSettings } from "./host-settings.ts";

export const MB: number = 2 ** 20;

/** What the host has too little of to start another run. */
export function findShortage(host: HostSettings, home: string): "memory" | "disk" | undefined {
  const { bavail, bsize } = statfsSync(home);
  if (bavail * bsize < host.min_free_disk_mb * MB) return "disk";
  // Other systems count their file cache as used, and so always look full.
  if (process.platform === "linux" && Math.min(freemem(), roomInCgroup()) < host.min_free_memory_mb * MB)
    return "memory";
  return undefined;
}

/** The machine's memory, or a container's share of it. */
export function usableMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}

/** `process.availableMemory()` would count the file cache, which grows until it fills any limit. */
function roomInCgroup(): number {
  const limit = usableMemory();
  if (limit === totalmem()) return Number.POSITIVE_INFINITY;
  try {
    const group = /^0::(.*)$/m.exec(readFileSync("/proc/self/cgroup", "utf8"))?.[1];
    const anonymous = /^anon (\d+)$/m.exec(readFileSync(`/sys/fs/cgroup${group}/memory.stat`, "utf8"))?.[1];
    return limit - Number(anonymous);
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}
