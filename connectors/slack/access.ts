import { LRUCache } from "lru-cache";
import { z } from "zod";
import { idOf } from "../../core/refs.ts";
import type { Access } from "../connector.ts";
import type { Person } from "../events.ts";
import { isPermanent, PlatformError } from "../platform-error.ts";
import { slackCode } from "./api.ts";
import type { Slack } from "./login.ts";

const GROUPS_TTL_MS = 60_000;

const userSchema = z.object({
  name: z.string().nullish(),
  real_name: z.string().nullish(),
  profile: z.object({ display_name: z.string().nullish() }).optional(),
  team_id: z.string().nullish(),
  enterprise_user: z.object({ teams: z.array(z.string()).optional() }).nullish(),
  deleted: z.boolean().optional(),
  is_bot: z.boolean().optional(),
  is_restricted: z.boolean().optional(),
  is_ultra_restricted: z.boolean().optional(),
  is_stranger: z.boolean().optional(),
});
type User = z.infer<typeof userSchema>;

const groupSchema = z.object({ id: z.string(), users: z.array(z.string()).default([]) });
type Group = z.infer<typeof groupSchema>;

/** Trusts the workspace's full members: no guests, and nobody from another side of a shared channel. */
export function createAccessCheck(slack: Slack): (person: Person) => Promise<Access> {
  const cache = new LRUCache<"all", Group[]>({ max: 1, ttl: GROUPS_TTL_MS, fetchMethod: () => readGroups(slack) });
  return async (person) => {
    if (person.bot) return { trusted: false };
    const id = idOf(person.id);
    const [user, groups] = await Promise.all([readUser(slack, id), cache.forceFetch("all")]);
    if (!user) return { trusted: false };
    return {
      trusted: isFullMember(user, slack.self.teamId),
      name: user.profile?.display_name || user.real_name || user.name || person.name,
      groups: groups.filter(({ users }) => users.includes(id)).map((group) => `slack:${group.id}`),
    };
  };
}

function isFullMember(user: User, teamId: string | undefined): boolean {
  if (user.deleted || user.is_bot || user.is_restricted || user.is_ultra_restricted || user.is_stranger) return false;
  // In an Enterprise organisation, `team_id` is only one of a person's workspaces.
  return !user.team_id || [user.team_id, ...(user.enterprise_user?.teams ?? [])].some((team) => team === teamId);
}

async function readUser({ call }: Slack, user: string): Promise<User | undefined> {
  try {
    return z.object({ user: userSchema }).parse(await call("users.info", { user })).user;
  } catch (error) {
    if (/^user_not_(found|visible)$/.test(slackCode(error) ?? "")) return undefined;
    // A missing scope says nothing about the person, so their message waits until it is granted.
    throw isPermanent(error) ? new PlatformError("auth", error.message, { cause: error }) : error;
  }
}

/** Empty without the scope, and on a plan that has no user groups. */
async function readGroups({ call }: Slack): Promise<Group[]> {
  try {
    const answer = await call("usergroups.list", { include_users: true });
    return z.object({ usergroups: z.array(groupSchema).default([]) }).parse(answer).usergroups;
  } catch (error) {
    if (isPermanent(error)) return [];
    throw error;
  }
}
