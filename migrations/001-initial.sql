-- Everything that follows from one action by a person.
create table requests (
  id uuid primary key,
  originator jsonb not null,
  -- Runs since the request began, or since a person last released it.
  runs integer not null default 0,
  -- Whether it has reached its limit of runs.
  held boolean not null default false,
  -- Squads that a fallback leads for the rest of this request: squad to agent.
  stand_ins jsonb not null default '{}'
);

create index requests_held on requests (id) where held;

create table threads (
  ref text primary key,
  -- Linked threads share it, and with it their runs' order, workdir and provider session.
  queue_key text not null,
  source text not null,
  kind text not null,
  title text not null,
  body text not null,
  -- Whether the title and body are by a trusted person or an agent.
  trusted boolean not null,
  url text,
  state text not null,
  priority text not null,
  labels text[] not null,
  public boolean not null,
  direct boolean not null,
  files jsonb not null,
  pull jsonb,
  -- Whether an agent was brought in. Only then are its comments mirrored.
  involved boolean not null default false,
  muted boolean not null default false,
  -- Whether an outsider has had the thread's one refusal.
  refused boolean not null default false,
  project text,
  assignee text,
  -- Whether the assignee's run is still to be queued, once the thread is out of backlog and unblocked.
  assignment_waits boolean not null default false,
  -- The platform's time of the last change of assignee, and of the last that Crewline made itself.
  assigned_at timestamptz,
  self_assigned_at timestamptz,
  -- The request that assigned or created it.
  request uuid references requests,
  parent text,
  stage integer,
  created_by_run uuid,
  -- Whether a barrier has told the parent of its closing.
  reported boolean not null default false,
  created_at timestamptz not null default clock_timestamp(),
  active_at timestamptz not null default now(),
  closed_at timestamptz
);
create index threads_by_parent on threads (parent) where parent is not null;
create index threads_by_creator on threads (created_by_run) where created_by_run is not null;
create index threads_by_queue_key on threads (queue_key);

create table blockers (
  thread text not null references threads,
  blocker text not null,
  state text not null,
  primary key (thread, blocker)
);
create index blockers_by_blocker on blockers (blocker);

create table comments (
  id bigint generated always as identity primary key,
  thread text not null references threads,
  external_id text,
  -- Given by whoever made it through Crewline, so that a repeat is the same comment.
  key text,
  author_kind text not null,
  author_id text not null,
  author_name text not null,
  trusted boolean not null,
  body text not null,
  files jsonb not null default '[]',
  code jsonb,
  reply_to bigint references comments,
  -- The run that wrote it.
  run uuid,
  -- The first agent or squad that it woke.
  addressed text,
  routed boolean not null default true,
  deleted boolean not null default false,
  created_at timestamptz not null default now(),
  edited_at timestamptz,
  unique (thread, external_id)
);
create unique index comments_by_key on comments (thread, key) where key is not null;
create index comments_in_order on comments (thread, id);
create index comments_addressing on comments (thread, author_id, id) where addressed is not null;
create index comments_by_run on comments (run) where run is not null;

create table decisions (
  id bigint generated always as identity primary key,
  thread text not null references threads,
  comment bigint references comments,
  request uuid,
  author text not null,
  reason text not null,
  targets jsonb not null,
  at timestamptz not null default now()
);
create index decisions_in_order on decisions (thread, id);

create table hosts (
  id text primary key,
  info jsonb not null,
  online boolean not null default true,
  -- Sweeps that found it silent. Unlike a last-seen time, this does not grow while the bots are down.
  missed integer not null default 0,
  swept_at timestamptz not null default now(),
  heard_at timestamptz not null default now()
);

create table host_tokens (
  name text primary key,
  sha256 text not null unique
);

-- A provider account whose quota is spent.
create table quota_holds (
  host text not null,
  account text not null,
  until timestamptz not null,
  primary key (host, account)
);

create table runs (
  id uuid primary key,
  position bigint generated always as identity,
  job uuid not null,
  thread text not null references threads,
  queue_key text not null,
  agent text not null,
  -- The squad that it leads. Unset on a worker's run.
  squad text,
  state text not null,
  priority text not null,
  attempt integer not null default 1,
  -- Whether it starts a new session and workdir.
  fresh boolean not null default false,
  required_host text,
  host text,
  start_after timestamptz,
  defer_reason text,
  hostless_since timestamptz,
  -- When its status is next brought up to date.
  review_at timestamptz not null default now() + interval '3 seconds',
  -- The thread's newest comment at claim.
  last_comment bigint,
  activity jsonb,
  input_tokens bigint not null default 0,
  output_tokens bigint not null default 0,
  cache_read_tokens bigint not null default 0,
  cache_write_tokens bigint not null default 0,
  cost_usd double precision,
  tool_calls integer not null default 0,
  error text,
  -- The fallback agent that was given its wakes.
  taken_over_by text,
  created_at timestamptz not null default now(),
  started_at timestamptz,
  ended_at timestamptz
);
create unique index runs_one_pending on runs (queue_key, agent) where state in ('deferred', 'queued');
create unique index runs_one_active on runs (queue_key, agent)
  where state in ('dispatched', 'waiting_local_directory', 'running');
create unique index runs_by_job on runs (job);
create index runs_in_order on runs (position);
create index runs_by_thread on runs (thread, position);
create index runs_active_by_host on runs (host) where state in ('dispatched', 'waiting_local_directory', 'running');
create index runs_to_review on runs (review_at) where ended_at is null;
create index runs_deferred on runs (start_after) where state = 'deferred';

create table wakes (
  id bigint generated always as identity primary key,
  thread text not null references threads,
  agent text not null,
  squad text,
  cause text not null,
  comment bigint references comments,
  request uuid not null references requests,
  -- The leaders who wait for this work, outermost first: [{squad, comment}].
  delegators jsonb not null,
  -- The run whose comment or action caused it.
  by_run uuid,
  -- owed to its run, then delivered, then done; or dropped. Without a run: held at the limit of runs, or joined.
  state text not null,
  -- On a joined report, the delegating comment whose other reports it waits for.
  joins bigint,
  run uuid references runs,
  created_at timestamptz not null default clock_timestamp()
);
create index wakes_by_run on wakes (run);
create index wakes_by_comment on wakes (comment);
create index wakes_by_cause on wakes (by_run) where by_run is not null;
create index wakes_live_by_thread on wakes (thread) where state in ('owed', 'delivered', 'held', 'joined');
create index wakes_by_request on wakes (request);

create table pairs (
  queue_key text not null,
  agent text not null,
  host text not null,
  provider text not null,
  environment text,
  session text,
  -- Whether earlier runs knew things that a run without `session` does not.
  had_context boolean not null default false,
  -- The newest comment that the session has had.
  seen_comment bigint not null default 0,
  primary key (queue_key, agent)
);
create index pairs_by_environment on pairs (environment);

create table run_events (
  run uuid not null references runs,
  seq integer not null,
  event jsonb not null,
  primary key (run, seq)
);

create table branches (
  thread text not null references threads,
  agent text not null,
  repo text not null,
  branch text not null,
  primary key (thread, repo, branch)
);

-- Platform events. `event` is cleared once handled; the key stays for a while, to know a repeat.
create table intake (
  id bigint generated always as identity primary key,
  key text unique,
  thread text not null,
  event jsonb,
  attempts integer not null default 0,
  not_before timestamptz not null default now(),
  received_at timestamptz not null default now()
);
create index intake_waiting on intake (thread, id) where event is not null;

create table posts (
  id bigint generated always as identity primary key,
  key uuid not null unique default gen_random_uuid(),
  thread text not null references threads,
  -- Posts in one lane go out in order; lanes do not wait for each other.
  lane text not null,
  kind text not null,
  content jsonb not null,
  comment bigint references comments,
  reply_to bigint references comments,
  run uuid,
  -- pending, then sent or refused. An edited status is pending again, at a higher revision.
  state text not null default 'pending',
  revision integer not null default 1,
  attempts integer not null default 0,
  -- Attempts whose outcome is unknown, counting one in flight.
  unsure integer not null default 0,
  -- While an attempt is in flight this is its lease, which the sender keeps renewing.
  not_before timestamptz not null default now(),
  external_id text,
  error text,
  created_at timestamptz not null default now()
);
create index posts_waiting on posts (lane, id) where state = 'pending';
create index posts_by_external_id on posts (thread, external_id);
create index posts_by_run on posts (run) where run is not null;
create unique index posts_one_status on posts (run) where kind = 'status';

create table cursors (
  key text primary key,
  value text not null
);
