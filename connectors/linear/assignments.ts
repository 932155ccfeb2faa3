import { z } from "zod";
import type { ConnectorEvent, ThreadSnapshot } from "../events.ts";
import { assigneeOf } from "./labels.ts";
import type { Link } from "./link.ts";
import type { HistoryEntry, Issue } from "./shapes.ts";
import { authorOf, creatorOf } from "./threads.ts";

/**
 * The marks that assign an issue, by id: `agent:NAME` labels, and the bot's account (`null`) as assignee or delegate.
 * The last ones seen are stored, because Linear keeps no history of an issue's first minutes.
 */
const marksSchema = z.record(z.string(), z.string().nullable());
const storedSchema = z.object({ at: z.string(), marks: marksSchema });

/** What is known of who changed an issue, newest first. Only a `complete` history can blame the creator. */
export interface History {
  entries: HistoryEntry[];
  complete: boolean;
}

interface Change {
  id: string;
  type: "assigned" | "unassigned";
  name: string | null;
}

export interface AssignmentChanges {
  /** Whether the history says who made each change. */
  explained: boolean;
  events: ConnectorEvent[];
  /** Call once the events are stored. */
  remember(): Promise<void>;
}

export async function compareAssignments(
  issue: Issue,
  snapshot: ThreadSnapshot,
  history: History,
  link: Link,
): Promise<AssignmentChanges> {
  const { cursors, firstStartedAt } = link.context;
  const key = `assigned:${issue.id}`;
  const stored = storedSchema.parse(JSON.parse((await cursors.get(key)) ?? '{"at":"","marks":{}}'));
  const marks = marksOf(issue, link);
  const changes: Change[] =
    issue.updatedAt < stored.at
      ? []
      : [...missingFrom(marks, stored.marks, "unassigned"), ...missingFrom(stored.marks, marks, "assigned")];

  const events = changes.flatMap((change): ConnectorEvent[] => {
    const entry = entryOf(change, history);
    if (change.type === "assigned" && (entry?.updatedAt ?? issue.createdAt) < firstStartedAt) return [];
    const at = entry?.updatedAt ?? (stored.at ? issue.updatedAt : issue.createdAt);
    const actor = !entry && history.complete ? creatorOf(issue, link) : authorOf({ user: entry?.actor }, link);
    return [{ type: change.type, thread: snapshot.ref, snapshot, name: change.name, actor, at }];
  });

  return {
    explained: history.complete || changes.every((change) => entryOf(change, history)),
    events,
    async remember() {
      if (changes.length > 0) await cursors.set(key, JSON.stringify({ at: issue.updatedAt, marks }));
    },
  };
}

type Marks = z.infer<typeof marksSchema>;

function marksOf({ labels, assignee, delegate }: Issue, { people }: Link): Marks {
  const marks: Marks = {};
  for (const label of labels) {
    const name = assigneeOf(label);
    if (name) marks[label.id] = name;
  }
  if ([assignee?.id, delegate?.id].includes(people.viewer.id)) marks[people.viewer.id] = null;
  return marks;
}

function missingFrom(these: Marks, others: Marks, type: Change["type"]): Change[] {
  return Object.entries(others).flatMap(([id, name]) => (id in these ? [] : [{ id, type, name }]));
}

function entryOf({ id, type }: Change, { entries }: History): HistoryEntry | undefined {
  return entries.find((entry) =>
    type === "assigned"
      ? [entry.toAssigneeId, entry.toDelegate?.id, ...(entry.addedLabelIds ?? [])].includes(id)
      : [entry.fromAssigneeId, entry.fromDelegate?.id, ...(entry.removedLabelIds ?? [])].includes(id),
  );
}
