import type { TranscriptPart } from "../../core/protocol/page-api.ts";
import type { RunEvent } from "../../core/protocol/run-events.ts";
import { only, type Sql } from "../../queue/sql.ts";

const PART_EVENTS = 500;
const PART_BYTES = 1_000_000;

/** The events next to a place in a run's transcript, or else its last ones. A long transcript costs no more. */
export async function readTranscript(
  sql: Sql,
  run: string,
  { after, before }: { after?: number; before?: number },
): Promise<TranscriptPart> {
  // Read first: whatever came before the run's end is then among the events.
  const { ended, last } = only(
    await sql<{ ended: boolean; last: number }>`
      select ended_at is not null as ended, (select coalesce(max(seq), 0) from run_events where run = ${run}) as last
      from runs where id = ${run}`,
  );
  const forwards = after !== undefined;
  // One event at a time, so that none is read once the part is full.
  const rows = await sql<{ seq: number; event: RunEvent }>`
    with recursive part (seq, event, events, bytes) as (
      select ${after ?? before ?? last + 1}::integer, null::jsonb, 0, 0
      union all
      select next.seq, next.event, events + 1, bytes + octet_length(next.event::text) from part, lateral (
        (select seq, event from run_events where ${forwards} and run = ${run} and seq > part.seq order by seq limit 1)
        union all
        (select seq, event from run_events where not ${forwards} and run = ${run} and seq < part.seq order by seq desc limit 1)
      ) next where events < ${PART_EVENTS} and bytes < ${PART_BYTES} and next.seq <= ${last}
    )
    select seq, event from part where events > 0 order by seq`;
  return { ended, last, events: rows.map(({ seq, event }) => ({ seq, ...event })) };
}
