-- Ways into the run page: a one-time link, or the session that it became.
create table logins (
  sha256 text primary key,
  kind text not null check (kind in ('link', 'session')),
  expires_at timestamptz not null
);

-- These keep the run page and the metrics from reading a whole backlog.
create index runs_unfinished_in_order
  on runs (state, array_position('{urgent,high,medium,low,none}'::text[], priority), position) where ended_at is null;
create index runs_latest_ended on runs (ended_at) where ended_at is not null;
