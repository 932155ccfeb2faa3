import type { Logger } from "../../core/log.ts";
import type { botMethods } from "../../core/protocol/methods.ts";
import type { Peer } from "../../core/protocol/peer.ts";
import type { Settings } from "../../core/settings.ts";
import type { RepoCaches } from "../repos/repo-caches.ts";
import type { HostView } from "../sandbox/host-view.ts";
import type { Environments } from "./environments.ts";
import type { Services } from "./services.ts";
import type { Trash } from "./trash.ts";

export type BotCall = Peer<typeof botMethods>["call"];

export type HostSettings = Pick<Settings, "home" | "configPath" | "envPath" | "env" | "secrets">;

/** What the runs of one workspace share on this host. */
export interface WorkHost {
  settings: HostSettings;
  /** The real path of the folder that holds all of it. */
  directory: string;
  userHome: string;
  /** Starts the mark of every process that runs for an agent. */
  mark: string;
  view: HostView;
  environments: Environments;
  caches: RepoCaches;
  services: Services;
  trash: Trash;
  call: BotCall;
  log: Logger;
}
