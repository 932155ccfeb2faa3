import type { Wake } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import type { Timer } from "./handlers.ts";
import { setTimer } from "./timers.ts";

/** Has the firings and quick creates behind an ended run looked at, once its reply and any retry are stored. */
export async function followUpRequests(tx: Tx, wakes: Wake[]): Promise<void> {
  const requests = wakes.map(({ request }) => request);
  const waiting = await tx.sql<Timer>`
    select 'settle firing' as kind, id::text as subject from firings where request = any(${requests}::uuid[])
    union all select 'quick create', agent from quick_creates where request = any(${requests}::uuid[])`;
  for (const { kind, subject } of waiting) await setTimer(tx, kind, subject);
}
