import type { Config } from "../../core/config/schema.ts";
import type { WakeCause } from "../../core/words.ts";
import { agentFor, allNames, code, own, resolveName, unknownName } from "../names.ts";
import type { Addressing } from "./addressing.ts";

export interface Target {
  agent: string;
  squad: string | null;
  cause: WakeCause;
}

export interface Route {
  reason: string;
  targets: Target[];
  /** Whom the comment was meant for but cannot wake, each with what to tell its author. */
  blocked: { agent: string; reason: string }[];
}

/** Every name here is an agent's or a squad's. */
export interface ThreadFacts {
  assignee: string | null;
  muted: boolean;
  /** A direct message or a local thread. */
  direct: boolean;
  /** Set for an agent's comment. `delegator` is the squad whose leader handed out its run on this thread. */
  run?: { agent: string; delegator?: string; standIns: Record<string, string> };
  /** The comment replied to: whether an agent wrote it, and who did, or else whom it first woke. */
  parent?: { byAgent: boolean; name: string | null };
  /** In chat and local threads, whom this author last addressed. */
  lastAddressed?: string | null;
  defaultAgent?: string;
}

/** Decides whom a comment wakes. The first rule that matches wins. */
export function route(addressing: Addressing, facts: ThreadFacts, config: Config): Route {
  const nobody = (reason: string): Route => ({ reason, targets: [], blocked: [] });
  const wake = (names: string[], cause: WakeCause, reason: string): Route => ({
    reason,
    targets: targetsOf(names, cause, facts, config),
    blocked: [],
  });
  const known = (name?: string | null): string | undefined => (name ? resolveName(config, name) : undefined);
  const assignee = known(facts.assignee);

  if (addressing.note) return nobody("It is a note.");
  if (addressing.names.length + addressing.unknown.length > 0) {
    const blocked = addressing.unknown
      .slice(0, 5)
      .map((typed) => ({ agent: typed, reason: unknownName(config, typed) }));
    return { ...wake(addressing.names, "mention", "It names whom it is for."), blocked };
  }
  if (addressing.people && !addressing.bot) return nobody("It mentions people, and not the bot.");

  if (facts.run) {
    const { delegator } = facts.run;
    if (delegator && own(config.squads, delegator))
      return wake([delegator], "report", "Its run was delegated by a leader.");
    if (assignee && own(config.squads, assignee) && !facts.muted)
      return wake([assignee], "report", "A squad is assigned.");
    return nobody("An agent wrote it, and linked nobody.");
  }
  if (facts.muted && !addressing.bot) return nobody("The thread is muted.");

  const repliedTo = known(facts.parent?.name);
  if (repliedTo) {
    return wake(
      [repliedTo],
      "reply",
      facts.parent?.byAgent ? "It replies to an agent." : "It replies under a request.",
    );
  }
  if (facts.parent && !facts.parent.byAgent && !addressing.bot) return nobody("It replies to a person.");
  if (assignee) return wake([assignee], "comment", "The thread has an assignee.");
  const last = known(facts.lastAddressed);
  if (last) return wake([last], "comment", "It goes to whom its author last addressed here.");
  if (!addressing.bot && !facts.direct) return nobody("It addresses nobody, and the thread has no assignee.");
  if (facts.defaultAgent) return wake([facts.defaultAgent], "mention", "It goes to the default agent.");
  return { ...nobody("It names nobody, and there is no default agent."), blocked: [noDefaultAgent(config)] };
}

export function noDefaultAgent(config: Config): Route["blocked"][number] {
  const names = allNames(config).map(code).join(", ");
  return { agent: "default", reason: `Say who this is for: ${names}. Or set \`default_agent\` in the configuration.` };
}

/** One target per agent, never the comment's own author. Leading beats a plain mention; the first squad wins. */
function targetsOf(names: string[], cause: WakeCause, facts: ThreadFacts, config: Config): Target[] {
  const targets = new Map<string, Target>();
  for (const name of names) {
    const { agent, squad } = agentFor(config, name, facts.run?.standIns);
    if (agent !== facts.run?.agent && !targets.get(agent)?.squad) targets.set(agent, { agent, squad, cause });
  }
  return [...targets.values()];
}
