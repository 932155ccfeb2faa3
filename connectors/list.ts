import type { Config } from "../core/config/schema.ts";
import type { Connector, ConnectorContext } from "./connector.ts";

type Sections = Required<Config["connectors"]>;
export type RemotePlatform = keyof Sections;

type Loaders = {
  [Name in RemotePlatform]: () => Promise<(config: Sections[Name], context: ConnectorContext) => Connector>;
};

/** An SDK is loaded only when its platform is configured. */
const LOADERS: Loaders = {
  github: async () => (await import("./github/github-connector.ts")).createGitHubConnector,
  linear: async () => (await import("./linear/linear-connector.ts")).createLinearConnector,
  slack: async () => (await import("./slack/slack-connector.ts")).createSlackConnector,
  discord: async () => (await import("./discord/discord-connector.ts")).createDiscordConnector,
};

export const REMOTE_PLATFORMS = Object.keys(LOADERS) as RemotePlatform[];

export async function createConnector<Name extends RemotePlatform>(
  platform: Name,
  config: Sections[Name],
  context: ConnectorContext,
): Promise<Connector> {
  return (await LOADERS[platform]())(config, context);
}
