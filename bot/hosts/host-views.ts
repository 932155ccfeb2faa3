import type { ApiRoutes } from "../../core/protocol/api.ts";
import type { Sql } from "../../queue/sql.ts";
import { loadCapacity } from "./capacity.ts";

export async function hostViews(sql: Sql): Promise<ApiRoutes["GET /api/hosts"]["gives"]> {
  const { hosts, active } = await loadCapacity(sql);
  return hosts.map(({ info, online }) => ({
    ...info,
    online,
    active: active.filter(({ host }) => host === info.id).length,
  }));
}

export async function isPaused(sql: Sql): Promise<boolean> {
  return (await sql`select from pause`).length > 0;
}
