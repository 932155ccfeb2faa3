import type { Run, StoredWake } from "../../queue/rows.ts";
import { json } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { code, own } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { isAllowed } from "../people.ts";
import { loadRequest } from "../routing/requests.ts";
import { type Ended, passOn } from "./end.ts";

/** The agent's fallback, if it has one that everyone behind these wakes may use. */
export async function fallbackFor(tx: Tx, run: Run, wakes: StoredWake[]): Promise<string | undefined> {
  const name = own(tx.config.agents, run.agent)?.fallback;
  const fallback = name && own(tx.config.agents, name);
  if (!fallback) return undefined;
  for (const id of new Set(wakes.map((wake) => wake.request))) {
    if (!isAllowed(tx.config, fallback, (await loadRequest(tx.sql, id)).originator)) return undefined;
  }
  return name;
}

/** Gives wakes to the agent's fallback, in the same role. `what` continues a sentence that starts with the agent's name. */
export async function handToFallback(tx: Tx, ended: Ended, wakes: StoredWake[], what: string): Promise<boolean> {
  const { run, thread } = ended;
  const agent = await fallbackFor(tx, run, wakes);
  if (!agent) return false;
  await tx.sql`update runs set taken_over_by = ${agent} where id = ${run.id}`;
  for (const { squad, request } of wakes) {
    if (squad)
      await tx.sql`update requests set stand_ins = stand_ins || ${json({ [squad]: agent })}::jsonb where id = ${request}`;
  }
  await notice(tx, thread, `${code(run.agent)} ${what}\n\n${code(agent)} takes over.`, {
    replyTo: wakes.at(-1)?.comment,
  });
  await passOn(
    tx,
    ended,
    wakes.map((wake) => ({ ...wake, agent })),
  );
  return true;
}
