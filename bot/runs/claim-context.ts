import { BODY_COMMENT_ID } from "../../connectors/events.ts";
import type { Claim, ClaimedComment } from "../../core/protocol/claim.ts";
import type { WakeCause } from "../../core/words.ts";
import type { Run } from "../../queue/rows.ts";
import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { type Comment, MAX_COMMENT_BYTES } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { own } from "../names.ts";
import { mayLead } from "../squads/briefing.ts";

const HISTORY_BYTES = 16 * 1024;
const HISTORY_COMMENTS = 100;
/** So that one long comment does not crowd out all the others. */
const HISTORY_COMMENT_LENGTH = 6000;

interface Pair {
  environment: string | null;
  session: string | null;
  had_context: boolean;
  seen_comment: number;
}

export interface ClaimedRun
  extends Pick<Claim, "originator" | "wakes" | "history" | "historyCut" | "branches" | "activeAgents"> {
  run: Run;
  thread: Thread;
  pair: Pair;
  hasNotes: boolean;
}

type Excerpt = Pick<Comment, "id" | "author_kind" | "author_name" | "trusted" | "body" | "files" | "code"> & {
  cut: boolean;
};

interface Row extends Pick<ClaimedRun, "thread" | "pair" | "branches" | "activeAgents" | "hasNotes"> {
  id: string;
  wakes: { cause: WakeCause; comment: Excerpt | null; originator: Claim["originator"] }[];
  /** Newest first. `own`: the agent wrote it, or got it in mid-turn. */
  earlier: (Excerpt & { own: boolean })[];
}

/** Binds claimed runs to their pairs on this host, and reads what each must be told. */
export async function readClaimed(tx: Tx, runs: Run[]): Promise<ClaimedRun[]> {
  const claimed = runs.map((run) =>
    run.squad && !mayLead(tx.config, run.squad, run.agent) ? { ...run, squad: null } : run,
  );
  const facts = claimed.map((run) => ({ ...run, provider: own(tx.config.agents, run.agent)?.provider }));
  const rows = await tx.sql<Row>`
    with claimed as (
      select * from jsonb_to_recordset(${json(facts)})
        as _(id uuid, thread text, queue_key text, agent text, squad text, host text, provider text, fresh boolean,
          project text)
    ), pair as (
      insert into pairs (queue_key, agent, host, provider) select queue_key, agent, host, provider from claimed
      on conflict (queue_key, agent) do update set (host, provider, environment, session, had_context) = (
        select host, provider,
          case when host = pairs.host and not fresh then pairs.environment end,
          case when host = pairs.host and not fresh and provider = pairs.provider then pairs.session end,
          pairs.had_context or (host <> pairs.host and pairs.environment is not null)
        from claimed where queue_key = pairs.queue_key and agent = pairs.agent)
      returning *
    ), marked as (
      update runs set squad = claimed.squad, last_comment = (select max(id) from comments where thread = claimed.thread),
        request = (select request from wakes where run = runs.id and state = 'delivered' order by created_at desc, id desc limit 1)
      from claimed where runs.id = claimed.id
    )
    select claimed.id, to_jsonb(threads) as thread, to_jsonb(pair) as pair,
      (select jsonb_agg(jsonb_build_object('cause', cause, 'originator', originator - 'groups', 'comment', (
          select to_jsonb(excerpt) from (
            select id, author_kind, author_name, trusted, files, code, left(body, ${MAX_COMMENT_BYTES}) as body,
              length(body) > ${MAX_COMMENT_BYTES} as cut
            from comments where id = wakes.comment) excerpt
        )) order by wakes.created_at, wakes.id)
        from wakes join requests on requests.id = wakes.request
        where wakes.run = claimed.id and wakes.state = 'delivered') as wakes,
      (select coalesce(jsonb_agg(excerpt order by id desc), '[]') from (
        select *, sum(octet_length(body)) over (order by id desc) - octet_length(body) as newer_bytes from (
          select id, author_kind, author_name, trusted, files, code, left(body, ${HISTORY_COMMENT_LENGTH}) as body,
            length(left(body, ${HISTORY_COMMENT_LENGTH + 1})) > ${HISTORY_COMMENT_LENGTH} as cut,
            author_kind = 'agent' and author_id = claimed.agent or exists (
              select from wakes where wakes.comment = comments.id and wakes.agent = claimed.agent and steers
                and wakes.state = 'done' offset 0) as own
          from comments
          where thread = claimed.thread and not deleted and external_id is distinct from ${BODY_COMMENT_ID}
            and not exists (
              select from wakes where wakes.comment = comments.id and wakes.agent = claimed.agent
                and wakes.state not in ('done', 'dropped') offset 0)
          order by id desc limit ${HISTORY_COMMENTS + 1}) latest) excerpt
        where newer_bytes <= ${HISTORY_BYTES}) as earlier,
      (select coalesce(jsonb_agg(to_jsonb(branches) - 'thread'), '[]') from branches where thread = any(
        array[threads.ref, threads.queue_key, threads.parent]
          || array(select ref from threads kin where kin.parent = any(array[threads.ref, threads.parent])))) as branches,
      array(select agent from runs where queue_key = claimed.queue_key and agent <> claimed.agent
        and state in ('dispatched', 'waiting_local_directory', 'running')) as "activeAgents",
      exists (select from notes where agent = claimed.agent and project = claimed.project) as "hasNotes"
    from claimed join pair using (queue_key, agent) join threads on threads.ref = claimed.thread`;
  return claimed.map((run) => {
    const row = rows.find(({ id }) => id === run.id);
    const originator = row?.wakes.at(-1)?.originator;
    if (!row || !originator) throw new Error(`Run ${run.id} was claimed with no wakes.`);
    const { thread, pair, branches, activeAgents, hasNotes } = row;
    const wakes = row.wakes.map(({ cause, comment }) => ({ cause, comment: comment ? toClaimed(comment) : undefined }));
    return { run, thread, pair, originator, wakes, branches, activeAgents, hasNotes, ...historyOf(row) };
  });
}

function historyOf({ earlier, pair }: Row): Pick<Claim, "history" | "historyCut"> {
  let bytes = 0;
  const fitting = earlier.slice(0, HISTORY_COMMENTS).filter(({ body }, index) => {
    bytes += Buffer.byteLength(body);
    return index === 0 || bytes <= HISTORY_BYTES;
  });
  const history = fitting
    .reverse()
    .map((comment) => ({ ...toClaimed(comment), seen: comment.own || comment.id <= pair.seen_comment }));
  return { history, historyCut: fitting.length < earlier.length };
}

export function toClaimed({ id, author_kind, author_name, trusted, body, cut, files, code }: Excerpt): ClaimedComment {
  return {
    id: String(id),
    author: { kind: author_kind, name: author_name },
    trusted,
    body: cut ? `${body}\n\n[Cut short here. \`crewline thread show\` prints all of it.]` : body,
    files,
    code: code ?? undefined,
  };
}
