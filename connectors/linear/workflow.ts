import type { Priority, ThreadState } from "../../core/words.ts";
import type { State } from "./shapes.ts";

/** Indexed by Linear's number. */
export const PRIORITY_BY_NUMBER: Priority[] = ["none", "urgent", "high", "medium", "low"];

/** The types of Linear's states that each of ours stands for. A change picks from the first. */
export const STATE_TYPES: Record<ThreadState, string[]> = {
  backlog: ["backlog"],
  // Whoever assigns an issue that is in triage expects work to start.
  todo: ["unstarted", "triage"],
  in_progress: ["started"],
  in_review: ["started"],
  done: ["completed"],
  cancelled: ["canceled", "duplicate"],
};

export function threadStateOf({ name, type }: State): ThreadState {
  if (type === "started") return /review/i.test(name) ? "in_review" : "in_progress";
  const states = Object.keys(STATE_TYPES) as ThreadState[];
  return states.find((state) => STATE_TYPES[state].includes(type)) ?? "todo";
}

/** The team's state for one of ours. A team with no review state keeps such issues in progress. */
export function pickState<TeamState extends State & { position: number }>(
  states: TeamState[],
  wanted: ThreadState,
): TeamState | undefined {
  const ofType = states.filter(({ type }) => type === STATE_TYPES[wanted][0]).sort((a, b) => a.position - b.position);
  return ofType.find((state) => threadStateOf(state) === wanted) ?? ofType[0];
}
