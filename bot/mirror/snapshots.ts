import type { ThreadSnapshot } from "../../connectors/events.ts";
import { platformOf } from "../../core/refs.ts";
import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { newThread, saveThread, type Thread } from "./threads.ts";

export interface Sighting {
  snapshot: ThreadSnapshot;
  /** Whether its title and body are by someone trusted. */
  authorTrusted: boolean;
  /** Whether a trusted person is bringing an agent to it as it reads now. */
  vouched?: boolean;
}

/** Brings the mirror of a locked thread in line with its platform. The caller acts on what changed. */
export async function mirrorSnapshot(
  tx: Tx,
  stored: Thread | undefined,
  { snapshot, authorTrusted, vouched }: Sighting,
  known: Partial<Thread> = {},
): Promise<Thread> {
  const seen = newThread(snapshot, { trusted: authorTrusted });
  const next = { ...(stored ? updated(stored, seen, snapshot, vouched) : seen), ...known };
  const thread = stored && json(next) === json(stored) ? stored : await saveThread(tx, next);
  if (snapshot.blockedBy && (stored || snapshot.blockedBy.length > 0)) {
    // Blockers on other platforms are known to the mirror alone.
    tx.write`delete from blockers where thread = ${thread.ref} and starts_with(blocker, ${platformOf(thread.ref)})`;
    await addBlockers(tx, thread, snapshot.blockedBy);
  }
  return thread;
}

export async function addBlockers(
  tx: Tx,
  thread: Thread,
  blockers: NonNullable<ThreadSnapshot["blockedBy"]>,
): Promise<void> {
  if (blockers.length === 0) return;
  await tx.sql`
    insert into blockers select ${thread.ref}, ref, state from jsonb_to_recordset(${json(blockers)}) as _(ref text, state text)
    on conflict do nothing`;
}

function updated(stored: Thread, seen: Thread, snapshot: ThreadSnapshot, vouched = false): Thread {
  // A chat thread's state and parent are known to the mirror alone, and any of its messages would retitle it.
  if (snapshot.kind === "chat") return stored;
  // An outsider must not be able to swap the text after a maintainer has read it and brought in an agent.
  const { title, body, files, trusted } = seen.trusted || vouched || !stored.involved ? seen : stored;
  const foreignParent = stored.parent !== null && platformOf(stored.parent) !== platformOf(stored.ref);
  return {
    ...stored,
    title,
    body,
    files,
    trusted,
    url: seen.url,
    state: seen.state,
    priority: seen.priority,
    labels: seen.labels,
    public: seen.public,
    pull: seen.pull ?? stored.pull,
    parent: snapshot.parent === undefined || foreignParent ? stored.parent : snapshot.parent,
  };
}
