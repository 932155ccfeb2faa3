-- What outlives a restart of an autopilot. The rest is in the configuration.
create table autopilots (
  name text primary key,
  -- The schedule that `next_at` was worked out from.
  cron text,
  timezone text,
  next_at timestamptz,
  paused boolean not null default false,
  -- Failures up to this firing's position no longer count towards a pause.
  resumed_after bigint not null default 0
);

create table firings (
  id uuid primary key,
  position bigint generated always as identity,
  autopilot text not null references autopilots,
  -- The autopilot as it was configured then.
  config jsonb not null,
  trigger text not null,
  -- A webhook's idempotency key.
  key text,
  -- A webhook's body, until it has become a comment.
  payload text,
  -- skipped; or starting, running, and then completed, failed or cancelled.
  state text not null,
  reason text,
  request uuid unique references requests,
  -- Where its agent works, and where its report went.
  thread text references threads,
  report text references threads,
  -- The newest comment of `thread` that is in the report.
  reported_comment bigint not null default 0,
  -- The scheduled time, or else when it was triggered.
  at timestamptz not null,
  ended_at timestamptz,
  unique (autopilot, key)
);
create index firings_in_order on firings (autopilot, position);
create index firings_unfinished on firings (autopilot) where ended_at is null;

create table wakeups (
  id bigint generated always as identity primary key,
  thread text not null references threads,
  agent text not null,
  squad text,
  note text not null,
  -- A time, or else an event on the thread that it watches.
  at timestamptz,
  event text,
  watches text references threads,
  request uuid not null references requests,
  delegators jsonb not null,
  by_run uuid,
  -- waiting, then fired, cancelled or lapsed.
  state text not null default 'waiting'
);
create index wakeups_by_thread on wakeups (thread) where state = 'waiting';
create index wakeups_by_watched on wakeups (watches) where state = 'waiting';

create table quick_creates (
  request uuid primary key references requests,
  thread text not null references threads,
  agent text not null,
  -- The comment that asked, and the one that it points at.
  comment bigint not null references comments,
  about bigint references comments,
  words text not null,
  -- waiting for its agent's earlier ones, running, and then done, failed or cancelled.
  state text not null default 'waiting',
  issue text references threads,
  created_at timestamptz not null default clock_timestamp()
);
create index quick_creates_unfinished on quick_creates (agent) where state in ('waiting', 'running');

create table inbox (
  id bigint generated always as identity primary key,
  person text not null,
  kind text not null,
  thread text not null references threads,
  text text not null,
  -- Names what is waited for, so that a repeat is the same item and an answer can settle it.
  key text,
  created_at timestamptz not null default now(),
  settled_at timestamptz
);
create unique index inbox_by_key on inbox (key, person) where settled_at is null;
create index inbox_by_thread on inbox (thread) where settled_at is null;
