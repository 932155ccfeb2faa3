import { randomUUID } from "node:crypto";
import { json, only, type Sql } from "../../queue/sql.ts";
import type { Originator } from "../people.ts";

export interface Request {
  id: string;
  originator: Originator;
  stand_ins: Record<string, string>;
}

export async function beginRequest(sql: Sql, by: { id: string; name: string; groups?: string[] }): Promise<Request> {
  const request = {
    id: randomUUID(),
    originator: { id: by.id, name: by.name, groups: by.groups ?? [] },
    stand_ins: {},
  };
  await sql`insert into requests (id, originator) values (${request.id}, ${json(request.originator)})`;
  return request;
}

export async function loadRequest(sql: Sql, id: string): Promise<Request> {
  return only(await sql<Request>`select id, originator, stand_ins from requests where id = ${id}`);
}

/** A new request for what a change on the tracker sets off, on behalf of whoever gave the thread to an agent. */
export async function continueRequest(sql: Sql, earlier: string): Promise<Request> {
  return beginRequest(sql, (await loadRequest(sql, earlier)).originator);
}
