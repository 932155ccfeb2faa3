import type { Config } from "../../core/config/schema.ts";
import { mentionLink } from "../../core/mention-links.ts";
import type { ClaimedSquad } from "../../core/protocol/claim.ts";
import type { Bot } from "../bot.ts";
import { own } from "../names.ts";

/** Whether an agent is still that squad's leader, or one of the fallbacks that stand in for it. */
export function mayLead(config: Config, squad: string, agent: string): boolean {
  for (let name = own(config.squads, squad)?.leader; name; name = own(config.agents, name)?.fallback) {
    if (name === agent) return true;
  }
  return false;
}

export function briefingFor(bot: Bot, config: Config, name: string, leader: string): ClaimedSquad | undefined {
  const squad = own(config.squads, name);
  if (!squad) return undefined;
  const members = squad.members.filter((member) => member.name !== leader && member.name !== squad.leader);
  const roster = members.map((member): ClaimedSquad["roster"][number] => {
    const agent = own(config.agents, member.name);
    return {
      ...member,
      kind: agent ? "agent" : "person",
      description: agent?.description ?? "",
      skills: agent ? bot.skills.refs(agent.skills, bot.config.directory).map((skill) => skill.name) : [],
      link: mentionLink(agent ? "agent" : "member", member.name),
    };
  });
  return { name, instructions: squad.instructions, roster };
}
