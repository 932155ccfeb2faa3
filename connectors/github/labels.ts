import { PRIORITIES, type Priority, type ThreadState } from "../../core/words.ts";

// GitHub has no priority, no open states and no agents, so labels stand in for them.

const PRIORITY_WORDS = new Map<string, Priority>([
  ...(["urgent", "high", "medium", "low"] as const).flatMap((priority, rank): [string, Priority][] => [
    [priority, priority],
    [`p${rank}`, priority],
  ]),
  ["critical", "urgent"],
]);

/** Furthest along first. */
const OPEN_STATES: ThreadState[] = ["in_review", "in_progress", "todo", "backlog"];

export function agentOf(label: string): string | undefined {
  return /^agent\s*:\s*(\S+)$/i.exec(label.trim())?.[1];
}

export function reviewerOf(label: string): string | undefined {
  return /^review\s*:\s*(\S+)$/i.exec(label.trim())?.[1];
}

/** `P1`, `priority: high`, `Priority/Critical` and the like. */
function priorityOf(label: string): Priority | undefined {
  const [, afterPrefix, bare] = /^(?:priority[\s:/_-]+(\w+)|(p\d))$/.exec(label.trim().toLowerCase()) ?? [];
  return PRIORITY_WORDS.get(afterPrefix ?? bare ?? "");
}

/** `status: in progress`, `Status/In-Review` and the like. */
function statusOf(label: string): ThreadState | undefined {
  const words = label
    .trim()
    .toLowerCase()
    .replace(/[\s:/_-]+/g, "_");
  return OPEN_STATES.find((state) => words === `status_${state}`);
}

export function highestPriority(labels: string[]): Priority {
  return PRIORITIES.find((priority) => labels.some((label) => priorityOf(label) === priority)) ?? "none";
}

/** Backlog wins over the others: adding it is how a person holds an issue back. */
export function openState(labels: string[]): ThreadState {
  const states = labels.map(statusOf);
  return states.includes("backlog") ? "backlog" : (OPEN_STATES.find((state) => states.includes(state)) ?? "todo");
}

export interface LabelChange {
  state?: ThreadState;
  priority?: Priority;
  assignee?: string | null;
}

/** The fewest additions and removals that make the labels say so. A repository's own spellings are kept. */
export function relabel(labels: string[], change: LabelChange): { add: string[]; remove: string[] } {
  const { state, priority, assignee } = change;
  const kinds = [
    { wanted: state, read: statusOf, label: state !== "todo" && `status: ${state?.replace("_", " ")}` },
    { wanted: priority, read: priorityOf, label: `priority: ${priority}` },
    { wanted: assignee, read: agentOf, label: assignee && `agent:${assignee}` },
  ].filter(({ wanted }) => wanted !== undefined);

  const add: string[] = [];
  const remove: string[] = [];
  for (const { wanted, read, label } of kinds) {
    const fits = (candidate: string): boolean => read(candidate)?.toLowerCase() === wanted?.toLowerCase();
    const present = labels.filter((candidate) => read(candidate));
    remove.push(...present.filter((candidate) => !fits(candidate)));
    if (label && fits(label) && !present.some(fits)) add.push(label);
  }
  return { add, remove };
}
