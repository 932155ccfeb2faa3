import { digest } from "../workdirs/records.ts";

/** A pair's own branch. Its readable part is lossy, so `{thread}` ends in a hash of the whole pair. */
export function branchName(pattern: string, pair: { agent: string; queueKey: string }): string {
  const readable = pair.queueKey
    .toLowerCase()
    .replace(/^github:[^#]*#/, "")
    .slice(0, 48)
    .match(/[a-z\d]+/g);
  const thread = [...(readable ?? []), digest(pair.agent, pair.queueKey).slice(0, 10)].join("-");
  return pattern.replaceAll("{agent}", pair.agent).replaceAll("{thread}", thread);
}
