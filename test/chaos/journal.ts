import { readFileSync } from "node:fs";
import { join } from "node:path";

export const AGENT_SCRIPT = join(import.meta.dirname, "agent.sh");

/** One start of an agent. `start` to `end` are line numbers, which order all hosts without a clock. */
export interface Attempt {
  run: string;
  pid: number;
  agent: string;
  thread: string;
  host: string;
  mentions: number[];
  start: number;
  comment?: number;
  push?: number;
  end?: number;
}

export function readJournal(path: string): Attempt[] {
  const attempts: Attempt[] = [];
  const latest = new Map<string, Attempt>();
  for (const [start, line] of readFileSync(path, "utf8").split("\n").slice(0, -1).entries()) {
    const [what, run, pid, agent, thread, home, ...numbers] = line.split(" ");
    if (what !== "start") {
      latest.get(run)![what] = start;
      continue;
    }
    const host = /\/(host\d)\//.exec(home)![1];
    const attempt = { run, pid: Number(pid), agent, thread, host, mentions: numbers.map(Number), start };
    latest.set(run, attempt);
    attempts.push(attempt);
  }
  return attempts;
}

/** Those whose process is still there. Its environment tells it from another that has got its id since. */
export function living(attempts: Attempt[]): Attempt[] {
  return attempts.filter(({ pid, run }) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").includes(run);
    } catch {
      return false;
    }
  });
}

export function killAttempt({ pid }: Attempt): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just ended.
  }
}
