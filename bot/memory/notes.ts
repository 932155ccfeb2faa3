import { UserError } from "../../core/errors.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import type { NoteView } from "../../core/protocol/usage-api.ts";
import type { Run } from "../../queue/rows.ts";
import { json, only, type Sql } from "../../queue/sql.ts";
import type { Thread } from "../mirror/threads.ts";
import type { ClaimedRun } from "../runs/claim-context.ts";

export const MAX_NOTE_LENGTH = 500;
const MAX_NOTES = 1000;
const NOTES_PER_PROMPT = 20;
const NOTES_PER_LIST = 200;
/** How much of what a run must act on is matched against its notes. */
const TOPIC_LENGTH = 2000;

export interface NoteFilter {
  id?: number;
  agent?: string;
  project?: string;
  search?: string;
  /** Leaves out what must not reach this thread. */
  seenFrom?: Thread;
}

/** Saves a note for a run's agent and project. The same text twice is one note. */
export async function saveNote(sql: Sql, run: Run, thread: Thread, text: string): Promise<NoteView> {
  if (thread.pull?.fork) throw new UserError("A run on a fork's pull request cannot save notes.", { status: 403 });
  const owner = { agent: run.agent, project: run.project };
  const onlyIn = thread.direct && thread.source !== "local" ? thread.source : null;
  const { count, same } = only(
    await sql<{ count: number; same: number | null }>`
      select count(*), min(id) filter (where text = ${text} and public = ${thread.public} and only_in is not distinct from ${onlyIn}) as same
      from notes where agent = ${owner.agent} and project = ${owner.project}`,
  );
  if (same) return only(await findNotes(sql, { id: same }));
  if (count >= MAX_NOTES)
    throw new UserError(`There are ${MAX_NOTES} notes already. Remove some with "crewline memory delete".`);
  const saved = await sql<{ id: number }>`
    insert into notes (agent, project, text, run, public, only_in)
    values (${owner.agent}, ${owner.project}, ${text}, ${run.id}, ${thread.public}, ${onlyIn}) returning id`;
  return only(await findNotes(sql, only(saved)));
}

/** The best matches first, then the newest. */
export async function findNotes(sql: Sql, { id, agent, project, search, seenFrom }: NoteFilter): Promise<NoteView[]> {
  const notes = await sql<Omit<NoteView, "at"> & { at: Date }>`
    select notes.id::text, notes.agent, nullif(notes.project, '') as project, text, run, runs.thread, notes.created_at as at
    from notes join runs on runs.id = notes.run, websearch_to_tsquery('english', ${search}) query
    where notes.id = coalesce(${id}, notes.id) and lower(notes.agent) = lower(coalesce(${agent}, notes.agent))
      and lower(notes.project) = lower(coalesce(${project}, notes.project)) and (query is null or words @@ query)
      and (${!seenFrom} or ((public or not ${seenFrom?.public}) and coalesce(only_in = ${seenFrom?.source}, true)))
    order by ts_rank(words, query) desc, notes.id desc limit ${NOTES_PER_LIST}`;
  return notes.map((note) => ({ ...note, at: note.at.toISOString() }));
}

/** For each claimed run, the notes that best match what it must act on, and after those the newest. */
export async function notesFor(sql: Sql, claimed: ClaimedRun[]): Promise<Map<string, Claim["notes"]>> {
  const noted = claimed.filter(({ hasNotes }) => hasNotes);
  if (noted.length === 0) return new Map();
  const readers = noted.map(({ run, thread, pair, wakes }) => ({
    ...{ id: run.id, agent: run.agent, project: run.project, public: thread.public, source: thread.source },
    seen_comment: pair.seen_comment,
    topic: [thread.title, ...wakes.map(({ comment }) => (comment?.body ?? thread.body).slice(0, TOPIC_LENGTH))]
      .join(" ")
      .slice(0, TOPIC_LENGTH),
  }));
  const rows = await sql<{ id: string; notes: Claim["notes"] }>`
    select reader.id, (
      select jsonb_agg(jsonb_build_object('id', id::text, 'text', text, 'seen',
        coalesce(created_at < (select created_at from comments where id = reader.seen_comment), false)) order by id)
      from (
        select notes.* from notes, cast(replace(plainto_tsquery('english', topic)::text, ' & ', ' | ') as tsquery) query
        where agent = reader.agent and project = reader.project and (notes.public or not reader.public)
          and coalesce(only_in = reader.source, true)
        order by ts_rank(words, query) desc, id desc limit ${NOTES_PER_PROMPT}) best) as notes
    from jsonb_to_recordset(${json(readers)})
      as reader(id uuid, agent text, project text, public boolean, source text, seen_comment bigint, topic text)`;
  return new Map(rows.map(({ id, notes }) => [id, notes ?? []]));
}
