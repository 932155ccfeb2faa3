alter table runs
  -- What its usage is charged to: its thread's project ('' for none), and the request of its newest wake.
  add column project text not null default '',
  add column request uuid,
  -- Whether it is deferred because a budget is spent.
  add column over_budget boolean not null default false;
create index runs_by_start on runs (started_at);
create index runs_by_request on runs (request);

-- Its budget counts the runs since then: since it began, or since a person last let it go on.
alter table requests add column counted_from timestamptz not null default now();

-- Has a row while `crewline pause` is in force.
create table pause (
  paused boolean primary key default true check (paused)
);

create table notes (
  id bigint generated always as identity primary key,
  agent text not null,
  project text not null,
  text text not null,
  run uuid not null references runs,
  -- Whether its thread is public. Only then may it reach a public one.
  public boolean not null,
  -- Set for a note from a direct message, which stays in that conversation.
  only_in text,
  words tsvector generated always as (to_tsvector('english', text)) stored,
  created_at timestamptz not null default now()
);
create index notes_by_owner on notes (agent, project, id);
create index notes_by_word on notes using gin (words);
