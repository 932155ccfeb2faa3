import type { ConnectorContext } from "../connector.ts";
import type { Api } from "./api.ts";
import type { Directory } from "./directory.ts";
import type { Servers } from "./servers.ts";

/** What the parts of the Discord connector share. */
export interface Link {
  api: Api;
  context: ConnectorContext;
  directory: Directory;
  servers: Servers;
  /** The id of the bot's own account, known once it has connected. */
  botId: string;
}
