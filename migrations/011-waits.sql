-- An autopilot's approval is also asked where its report goes. `report_comment` is the notice there, and until
-- that exists `report_thread` may be just the channel.
alter table approvals add column report_thread text, add column report_comment bigint references comments;
create index approvals_by_report on approvals (report_thread) where report_thread is not null;

-- A report's comments name their originals in their keys.
alter table firings drop column reported_comment;

-- A `split` wake has no run. It keeps the role and delegators of `by_run`, whose work goes on in sub-issues.
