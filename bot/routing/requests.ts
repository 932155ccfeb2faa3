import { randomUUID } from "node:crypto";
import { OPERATOR } from "../../connectors/local/local-threads.ts";
import { json, only, type Sql } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { code } from "../names.ts";
import type { Originator } from "../people.ts";

export interface Request {
  id: string;
  originator: Originator;
  stand_ins: Record<string, string>;
  /** Its person's runs in the minute before. Known only as it begins, so no work that is under way is refused. */
  recentRuns?: number;
}

type Person = { id: string; name: string; groups?: string[] };

/** For a person's own action. The statement that stores it also does the counting. */
export async function beginRequest(sql: Sql, by: Person): Promise<Request> {
  if (by.id === OPERATOR.id) return beginUnlimitedRequest(sql, by);
  const request = newRequest(by);
  const { recent } = only(
    await sql<{ recent: number }>`
      insert into requests (id, originator) values (${request.id}, ${json(request.originator)})
      returning (
        select coalesce(sum(runs), 0)::integer from requests
        where originator ->> 'id' = ${by.id} and counted_from > now() - interval '1 minute'
          and runs > 0 and originator ->> 'id' <> 'local:operator'
      ) as recent`,
  );
  return { ...request, recentRuns: recent };
}

/** Set when a request's person is past their limit. With `key`, a flood is answered once a minute in each thread. */
export function refusalOf({ config }: Tx, request?: Request): { reason: string; key: string } | undefined {
  const limit = config.limits.runs_per_person_per_minute;
  if (!request?.recentRuns || request.recentRuns < limit) return undefined;
  const { id, name } = request.originator;
  const reason =
    `${code(name)} has reached the limit of ${limit} runs in a minute (\`limits.runs_per_person_per_minute\`). ` +
    "This starts no run, and nor does what they ask until that minute has passed. Ask again then.";
  return { reason, key: `too many runs ${id} ${Math.floor(Date.now() / 60_000)}` };
}

/** For work that nobody would ask for again if it were refused. */
export async function beginUnlimitedRequest(sql: Sql, by: Person): Promise<Request> {
  const request = newRequest(by);
  await sql`insert into requests (id, originator) values (${request.id}, ${json(request.originator)})`;
  return request;
}

export async function loadRequest(sql: Sql, id: string): Promise<Request> {
  return only(await sql<Request>`select id, originator, stand_ins from requests where id = ${id}`);
}

/** A new request for what a change on the tracker sets off, on behalf of whoever gave the thread to an agent. */
export async function continueRequest(sql: Sql, earlier: string): Promise<Request> {
  return beginUnlimitedRequest(sql, (await loadRequest(sql, earlier)).originator);
}

function newRequest({ id, name, groups = [] }: Person): Request {
  return { id: randomUUID(), originator: { id, name, groups }, stand_ins: {} };
}
