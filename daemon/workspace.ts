import type { Logger } from "../core/log.ts";
import type { Redactor } from "../core/redaction.ts";
import type { Settings } from "../core/settings.ts";
import type { SkillCache } from "../skills/skill-cache.ts";
import type { HostSettings, WorkspaceSettings } from "./host/host-settings.ts";
import type { Slots } from "./host/slots.ts";
import type { Link } from "./link/link.ts";
import type { McpBroker } from "./mcp/broker.ts";
import type { AgentSocket } from "./socket/agent-socket.ts";
import type { Lull } from "./warm/lull.ts";
import type { WarmPool } from "./warm/pool.ts";
import type { Spares } from "./warm/spares.ts";
import type { Workdirs } from "./workdirs/open-workdirs.ts";

/** What a daemon's workspaces share. */
export interface Daemon {
  settings: Settings;
  host: HostSettings;
  slots: Slots;
  socket: AgentSocket;
  /** The folder with the agents' `crewline`. */
  shimFolder: string;
  broker: McpBroker;
  pool: WarmPool;
  lull: Lull;
  redactor: Redactor;
  log: Logger;
}

/** One workspace, as its runs on this host use it. */
export interface Workspace extends Daemon {
  limits: WorkspaceSettings["limits"];
  link: Link;
  workdirs: Workdirs;
  skills: SkillCache;
  spares: Spares;
  /** Holds a folder for each live provider process. */
  runtimeFolder: string;
}
