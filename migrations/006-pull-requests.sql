-- The pull requests that agents opened.
create table pulls (
  thread text primary key references threads,
  -- Where it was opened from. If that is an issue, it moves as the pull request does.
  home text not null references threads,
  request uuid not null references requests,
  -- The commits for which its agent has been woken in a row, and the checks that failed in them.
  fixes text[] not null default '{}',
  failed_checks text[] not null default '{}',
  -- Whether it has said that it gives up.
  stopped boolean not null default false,
  -- The newest comment by a person that has given it a fresh start.
  heard_comment bigint not null default 0
);
create index pulls_by_home on pulls (home);

-- The state that an issue's work has reached, until its tracker has been told.
create table issue_moves (
  thread text primary key references threads,
  state text not null,
  agent text not null,
  request uuid not null references requests
);

-- The platform's time of the latest, since a webhook and a sweep do not quite agree on it.
create table review_requests (
  thread text not null references threads,
  name text not null,
  at timestamptz not null,
  primary key (thread, name)
);

-- The commit of each pull request as `crewline pr view` last showed it, which a review's line numbers refer to.
alter table runs add column viewed_commits jsonb not null default '{}';
