-- Whom it waits for, in words: for approval while it is active, or for an answer after it has ended.
alter table runs add column waiting text;

-- Whether it was owed to a run that was already active, to be added to its turn.
alter table wakes add column steers boolean not null default false;

-- An `asked` wake has no run. It keeps the role and delegators of the run that ended with a question, `by_run`.
drop index wakes_live_by_thread;
create index wakes_live_by_thread on wakes (thread) where state in ('owed', 'delivered', 'held', 'joined', 'asked');

create table approvals (
  -- Chosen by the host, so that a repeated request is the same approval.
  id uuid primary key,
  thread text not null references threads,
  -- Counts from 1 in each thread, for people to type.
  number integer not null,
  run uuid not null references runs,
  -- The notice that asks.
  comment bigint not null references comments,
  -- waiting, then approved or denied; expired after silence; lapsed when its run ended first.
  state text not null default 'waiting',
  answered_by text,
  created_at timestamptz not null default clock_timestamp(),
  expires_at timestamptz not null,
  settled_at timestamptz,
  unique (thread, number)
);
create index approvals_by_run on approvals (run);
create index approvals_waiting on approvals (expires_at) where state = 'waiting';
