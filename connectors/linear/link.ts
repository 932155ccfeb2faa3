import type { ConnectorContext } from "../connector.ts";
import type { Api } from "./api.ts";
import type { Login } from "./login.ts";
import type { People } from "./people.ts";

/** What the parts of the Linear connector share. */
export interface Link {
  api: Api;
  login: Login;
  people: People;
  context: ConnectorContext;
  /** The keys of the teams that Crewline serves. Unset: all of them. */
  teams?: string[];
  /** Whether a file at this address is one of Linear's uploads. */
  isUpload(url: URL): boolean;
}
