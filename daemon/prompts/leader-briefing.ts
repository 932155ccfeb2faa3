import type { ClaimedSquad } from "../../core/protocol/claim.ts";
import { bullets, oneLine, paragraphs, section } from "./layout.ts";

const PROTOCOL = `\
Coordinate. Do not do the members' work yourself.

1. Choose members by role and skill. If nobody fits, say so and link a person.
2. Delegate in one short comment, which may be your reply: each member's link from the roster, then what that member is to do. Members work side by side, and their reports wake you together.
3. For work that needs its own thread or an order, create sub-issues instead: \`crewline issue create --parent current --assign NAME [--stage N]\`. Never both link a member and assign a sub-issue for the same work.
4. Record the outcome: \`crewline squad activity action|no_action|failed --reason TEXT\`. After \`no_action\` your reply is not posted.
5. End your turn. Do not wait or poll.

When reports wake you, check them. Close the sub-issues that you accept (\`crewline issue update REF --state done\`) and start the next stage (\`--state todo\`). When all is done, sum up for the person who asked, with no member links.`;

/** What only a leader run is told: the protocol, the roster and the squad's own instructions. */
export function renderLeaderBriefing({ name, roster, instructions }: ClaimedSquad): string {
  return paragraphs(
    section(`You lead the squad ${name}`, PROTOCOL),
    section("Roster", bullets(roster.map(describeMember)) || "The squad has no other members."),
    section("Squad instructions", instructions),
  );
}

function describeMember({ link, kind, role, description, skills }: ClaimedSquad["roster"][number]): string {
  const facts = [kind, role && `role: ${role}`, skills.length > 0 && `skills: ${skills.join(", ")}`];
  return oneLine(`${link} (${facts.filter(Boolean).join("; ")}) ${description}`);
}
