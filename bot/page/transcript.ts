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
  const from = after ?? Math.min(before ?? Infinity, last + 1) - 1 - PART_EVENTS;
  const to = Math.min(from + PART_EVENTS, last);
  const rows = await sql<{ seq: number; event: RunEvent }>`
    select seq, event from (
      select seq, event, sum(octet_length(event::text)) over (
        order by seq * ${forwards ? 1 : -1} rows between unbounded preceding and 1 preceding) as bytes_nearer
      from run_events where run = ${run} and seq > ${from} and seq <= ${to}
    ) near where coalesce(bytes_nearer, 0) < ${PART_BYTES} order by seq`;
  return { ended, last, events: rows.map(({ seq, event }) => ({ seq, ...event })) };
}
