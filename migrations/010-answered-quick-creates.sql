-- Set on an answer to a question that an agent asked while writing an issue: the request for that issue.
alter table requests add column quick_create uuid;
