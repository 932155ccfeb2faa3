-- For counting a person's runs of the last minute. The operator has no such limit.
create index requests_by_person on requests ((originator ->> 'id'), counted_from)
  where runs > 0 and originator ->> 'id' <> 'local:operator';
