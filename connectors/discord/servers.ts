import type { DiscordConfig } from "../../core/config/discord.ts";
import type { ConnectorContext } from "../connector.ts";

/**
 * The servers that Crewline serves. Anyone can add a public bot to a server of their own, where they are the owner
 * and so trusted. With no `servers` configured, those that the bot is first seen in are therefore kept for good.
 */
export interface Servers {
  list(): Promise<string[]>;
  /** Tells it of servers that the bot is in. */
  seen(ids: string[]): Promise<void>;
}

export function createServers(config: DiscordConfig, { cursors, log }: ConnectorContext): Servers {
  let served = config.servers;

  async function list(): Promise<string[]> {
    if (served) return served;
    const stored = await cursors.get("servers");
    served ??= stored?.split(",");
    return served ?? [];
  }

  return {
    list,
    async seen(ids) {
      await list();
      if (!served && ids.length > 0) {
        served = ids;
        await cursors.set("servers", ids.join(","));
      }
      for (const server of ids.filter((id) => !served?.includes(id)))
        log.warn({ server }, "ignoring a Discord server; to serve it, list all servers in connectors.discord.servers");
    },
  };
}
