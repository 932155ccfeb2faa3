import { localThread, OPERATOR } from "../../connectors/local/local-threads.ts";
import type { Config } from "../../core/config/schema.ts";
import type { Tx } from "../bot.ts";
import { lockThreadIfAny, newThread, saveThread, type Thread } from "../mirror/threads.ts";
import { accountsOf, type Originator } from "../people.ts";
import type { Firing } from "./firings.ts";

/** The local thread that a firing works in, or is told of in when it never got an issue. */
export async function openWorkThread(tx: Tx, firing: Firing, known: Partial<Thread> = {}): Promise<Thread> {
  const ref = `local:autopilot-${firing.autopilot.toLowerCase()}-${firing.position}`;
  const told = { title: titleOf(firing), body: firing.config.instructions, involved: true, trusted: true };
  return (await lockThreadIfAny(tx, ref)) ?? saveThread(tx, newThread(localThread(ref), { ...told, ...known }));
}

/** The name of its issue, or of its report's thread. */
export function titleOf({ autopilot, config, at }: Firing): string {
  const [date = "", time = ""] = at.toLocaleString("sv", { timeZone: config.timezone }).split(" ");
  const title = config.issue?.title ?? `${autopilot}, {date} {time}`;
  return title.replaceAll("{date}", date).replaceAll("{time}", time.slice(0, 5));
}

/** A firing has its owner's rights, on every platform. */
export function originatorOf(config: Config, { autopilot, config: { owner } }: Firing): Originator {
  const [id = OPERATOR.id, ...groups] = owner ? accountsOf(config, owner) : [];
  return { id, name: `autopilot ${autopilot}`, groups };
}
