import { randomUUID } from "node:crypto";
import { PRIORITIES } from "../core/words.ts";
import type { Database } from "../queue/database.ts";
import { jobKey, RUN_QUEUE, rankOf } from "../queue/jobs.ts";
import { json } from "../queue/sql.ts";

export const AGENTS = Array.from({ length: 50 }, (_, index) => `agent${index}`);
export const CAP = 6;

/** Stores in bulk what that many mentions, each in a thread of its own, would have left waiting. */
export async function seedBacklog(db: Database, count: number) {
  for (let from = 0; from < count; from += 5000) {
    const rows = Array.from({ length: Math.min(5000, count - from) }, (_, index) => {
      const number = from + index;
      return {
        id: randomUUID(),
        thread: `local:t${number}`,
        agent: AGENTS[number % AGENTS.length]!,
        priority: PRIORITIES[(number % 7) % 5]!,
      };
    });
    const jobs = rows.map(({ id, thread, agent, priority }) => ({
      id,
      singletonKey: jobKey(agent, thread),
      priority: rankOf(priority),
      group: { id: agent, tier: agent },
    }));
    await db.boss.insert(RUN_QUEUE, jobs);
    await db.sql`
      with seed as (select * from jsonb_to_recordset(${json(rows)}) as _(id uuid, thread text, agent text, priority text)),
      thread as (
        insert into threads (ref, queue_key, source, kind, title, body, trusted, state, priority, labels, public, direct, files, involved)
        select thread, thread, 'local', 'chat', '', '', true, 'todo', priority, '{}', false, true, '[]', true from seed
      ), comment as (
        insert into comments (thread, author_kind, author_id, author_name, trusted, body)
        select thread, 'person', 'local:operator', 'operator', true, 'Please look at this.' from seed returning id, thread
      ), request as (
        insert into requests (id, originator) select id, '{"id": "local:operator", "name": "operator", "groups": []}' from seed
      ), run as (
        insert into runs (id, job, thread, queue_key, agent, state, priority) select id, id, thread, thread, agent, 'queued', priority from seed
      )
      insert into wakes (thread, agent, cause, comment, request, delegators, state, run)
      select thread, agent, 'mention', comment.id, seed.id, '[]', 'owed', seed.id from seed join comment using (thread)`;
  }
  await db.sql`analyze`;
  // Jobs of one insert have one age, and would come out agent by agent instead of in the order of their mentions.
  await db.sql`
    update crewline_jobs.job_common set created_on = now() - interval '1 day' + position * interval '1 ms'
    from runs where job_common.name = ${RUN_QUEUE} and job_common.id = runs.job`;
  await db.sql`vacuum analyze`;
}
