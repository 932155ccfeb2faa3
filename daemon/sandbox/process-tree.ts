import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Set in everything that the daemon starts, and inherited, so that a process is known after it has left its parent. */
export const MARK_VARIABLE = "CREWLINE_MARK";

const GRACE_MS = 1000;
const GIVE_UP_MS = 2500;

export interface ProcessTree {
  /** Members' marks start with this. Unset where none can leave the root's descendants, which is quicker to search. */
  mark?: string;
  /** The first process, which leads a session of its own. */
  root?: number;
}

export interface LiveProcess {
  pid: number;
  parent: number;
  session: number;
  name: string;
}

/** Every process that has the mark or is in the root's session, and all of their descendants. */
export function membersOf({ mark, root }: ProcessTree): LiveProcess[] {
  const { list, environmentOf } = process.platform === "linux" ? fromProc() : fromPs();
  const others = list.filter(({ pid }) => pid !== process.pid);
  const members = new Set(
    others.filter(
      ({ pid, session }) => session === root || (mark && environmentOf(pid).includes(`${MARK_VARIABLE}=${mark}`)),
    ),
  );
  for (const member of members) {
    for (const other of others) if (other.parent === member.pid) members.add(other);
  }
  return [...members];
}

/** Asks the members to end, and kills those that are left after a second. `keepLast` ones are never asked. */
export async function endTree(
  tree: ProcessTree,
  keepLast: (member: LiveProcess) => boolean = () => false,
): Promise<void> {
  const started = performance.now();
  let members = membersOf(tree);
  const asked = members.filter((member) => !keepLast(member));
  for (const { pid } of asked) signal(pid, "SIGTERM");
  while (asked.some(({ pid }) => isRunning(pid)) && performance.now() - started < GRACE_MS) await sleep(20);
  // An unmarked child whose parent has just ended is only known from the first look.
  members = [...members.filter(({ pid }) => isRunning(pid)), ...(members.length > 0 ? membersOf(tree) : [])];
  while (members.length > 0 && performance.now() - started < GIVE_UP_MS) {
    for (const { pid } of members) signal(pid, "SIGKILL");
    await sleep(10);
    members = membersOf(tree);
  }
}

/** Leaves out mapped files, which processes share and the kernel can drop. */
export function memoryOf(pid: number): number {
  if (process.platform !== "linux") return Number(ps("-o", "rss=", "-p", String(pid))) * 1024;
  const sizes = [...readProc(pid, "status").matchAll(/^Rss(?:Anon|Shmem):\s*(\d+)/gm)];
  return sizes.reduce((sum, [, kilobytes]) => sum + Number(kilobytes) * 1024, 0);
}

interface ProcessTable {
  list: LiveProcess[];
  environmentOf(pid: number): string;
}

function fromProc(): ProcessTable {
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return { list: pids.flatMap((pid) => statusOf(pid) ?? []), environmentOf: (pid) => readProc(pid, "environ") };
}

function statusOf(pid: number): LiveProcess | undefined {
  const [, name = "", state, parent, session] = /\((.*)\) (\S) (\d+) \d+ (\d+) /s.exec(readProc(pid, "stat")) ?? [];
  return state && state !== "Z" ? { pid, name, parent: Number(parent), session: Number(session) } : undefined;
}

/** macOS shows no session id, so the process group stands in. `-E` adds the environment to the command. */
function fromPs(): ProcessTable {
  const rows = [...ps("-axEww", "-o", "pid=,ppid=,pgid=,command=").matchAll(/^ *(\d+) +(\d+) +(\d+) (.*)$/gm)];
  const commands = new Map(rows.map(([, pid, , , command]) => [Number(pid), command]));
  return {
    list: rows.map(([, pid, parent, group]) => ({
      pid: Number(pid),
      parent: Number(parent),
      session: Number(group),
      name: "",
    })),
    environmentOf: (pid) => commands.get(pid) ?? "",
  };
}

function isRunning(pid: number): boolean {
  return process.platform === "linux" ? statusOf(pid) !== undefined : signal(pid, 0);
}

// Any process may end, or belong to another user, so each of these three takes a failure as "not there".

export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

function ps(...args: string[]): string {
  try {
    return execFileSync("/bin/ps", args, { encoding: "utf8", maxBuffer: 2 ** 28 });
  } catch {
    return "";
  }
}
