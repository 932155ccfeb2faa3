-- Whether its events were deleted for their age.
alter table runs add column pruned boolean not null default false;
create index runs_to_prune on runs (ended_at) where ended_at is not null and not pruned;

create index decisions_by_age on decisions (at);
create index posts_to_prune on posts (created_at) where state = 'sent' and (kind = 'reaction' or content <> '{}');
