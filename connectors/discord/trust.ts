import { PermissionFlagsBits } from "discord.js";
import type { DiscordConfig } from "../../core/config/discord.ts";
import { idOf, type Source } from "../../core/refs.ts";
import type { Access } from "../connector.ts";
import type { Person } from "../events.ts";
import type { Link } from "./link.ts";

/** In a direct message, a person has the standing that they have in any server that Crewline serves. */
export async function accessOf(person: Person, source: Source, config: DiscordConfig, link: Link): Promise<Access> {
  const userId = idOf(person.id);
  const [channel, served] = await Promise.all([link.directory.channels.fetch(idOf(source)), link.servers.list()]);
  const serverIds = served.filter((id) => id === (channel?.guild_id ?? id));
  const standings = await Promise.all(serverIds.map((id) => standingIn(id, userId, link)));
  const roles = standings.flatMap((standing) => standing.roles);
  return {
    trusted:
      standings.some(({ administers }) => administers) ||
      config.trusted_users.includes(userId) ||
      config.trusted_roles.some((role) => roles.includes(role)),
    groups: roles.map((role) => `discord:${role}`),
  };
}

async function standingIn(
  serverId: string,
  userId: string,
  { directory }: Link,
): Promise<{ administers: boolean; roles: string[] }> {
  const [server, member] = await Promise.all([
    directory.servers.fetch(serverId),
    directory.members.fetch(`${serverId}/${userId}`),
  ]);
  if (!server || !member) return { administers: false, roles: [] };
  // The role @everyone has its server's id.
  const roles = [...member.roles, serverId];
  const isAdministrator = server.roles.some(
    ({ id, permissions }) =>
      roles.includes(id) && (BigInt(permissions ?? 0) & PermissionFlagsBits.Administrator) !== 0n,
  );
  return { administers: server.owner_id === userId || isAdministrator, roles };
}
