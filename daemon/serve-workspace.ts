import { once } from "node:events";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { UserError } from "../core/errors.ts";
import type { Host } from "../core/protocol/methods.ts";
import { createSkillCache } from "../skills/skill-cache.ts";
import type { WorkspaceSettings } from "./host/host-settings.ts";
import { startClaimLoop } from "./link/claim-loop.ts";
import { HeldRuns } from "./link/held-runs.ts";
import { Link } from "./link/link.ts";
import { openOutcomeStore } from "./link/outcome-store.ts";
import { patientCall } from "./link/patient-call.ts";
import { Spares } from "./warm/spares.ts";
import { openWorkdirs } from "./workdirs/open-workdirs.ts";
import type { Daemon, Workspace } from "./workspace.ts";

/** How long a stopping daemon waits for the bot to take its last outcomes. The rest stay on disk. */
const LAST_DELIVERY_MS = 3000;

export type HostState = Omit<Host, "draining">;

export interface WorkspaceOptions extends WorkspaceSettings {
  /** Everything that the host keeps for this workspace is in here. */
  directory: string;
  /** The most slots that one claim asks for. */
  batch: number;
  describeHost(): HostState;
}

export interface ServedWorkspace {
  /** Resolves after the first attempt to connect, with the refusal if there was one. */
  dialled: Promise<UserError | undefined>;
  refused: Promise<UserError>;
  /** Reports the host as it is now, and looks for work. */
  announce(): Promise<void>;
  /** Takes no more runs. Resolves when the present ones have ended. */
  drain(): Promise<void>;
  stop(): Promise<void>;
}

/** Connects to one workspace's bot and executes the runs that it hands out. */
export async function serveWorkspace(daemon: Daemon, options: WorkspaceOptions): Promise<ServedWorkspace> {
  const { directory, limits, batch, describeHost } = options;
  const { settings, slots, pool, redactor, log } = daemon;
  let draining = false;
  const link: Link = new Link(options, () => ({ host: { ...describeHost(), draining }, runs: runs.ids }), log);
  const store = await openOutcomeStore(join(directory, "outcomes"), log);
  const closed = new AbortController();
  const workdirs = await openWorkdirs({ settings, directory, call: patientCall(link, redactor, closed.signal), log });
  const runtimeFolder = join(directory, "runtime");
  await rm(runtimeFolder, { recursive: true, force: true });
  const skills = createSkillCache(join(directory, "skills"));
  const spares = new Spares(() => workspace);
  const workspace: Workspace = { ...daemon, limits, link, workdirs, skills, spares, runtimeFolder };

  const runs: HeldRuns = new HeldRuns(workspace, store, () => claims.wake());
  const claims = startClaimLoop({
    link,
    slots,
    batch,
    hasRoom,
    onClaim: (claim, slot) => runs.start(claim, slot),
    log,
  });
  link.on("cancel", (run) => runs.drop(run));

  let lastShortage: HostState["full"];
  function hasRoom(): boolean {
    const { full } = describeHost();
    if (full === "memory") void pool.clear("the host is short of memory");
    if (full && full !== lastShortage) {
      log.warn(
        `The host's ${full} is nearly full, so it takes no runs. See min_free_${full}_mb in ${daemon.host.path}.`,
      );
      if (full === "disk") void workdirs.collect();
      void link.beat();
    }
    lastShortage = full;
    return !full;
  }

  function drain(): Promise<void> {
    draining = true;
    claims.stop();
    spares.stop();
    void link.beat();
    return runs.executed();
  }

  async function shutDown(): Promise<void> {
    const ended = drain();
    runs.fail({ kind: "daemon_restarted", message: `The daemon on ${daemon.host.name} stopped during the run.` });
    closed.abort();
    await ended;
    if (link.bot) await Promise.race([runs.settled(), delay(LAST_DELIVERY_MS, undefined, { ref: false })]);
    runs.abandon();
    link.close();
    await runs.settled();
    await pool.clear("the daemon is stopping", (process) => process.workspace === workspace);
    await workdirs.stop();
  }

  let stopping: Promise<void> | undefined;
  const refused = once(link, "refused").then(([error]) => error as UserError);
  const tried = Promise.race([once(link, "up"), once(link, "down")]).then(() => undefined);
  void link.dial();
  return {
    dialled: Promise.race([refused, tried]),
    refused,
    announce: () => link.beat().then(claims.wake),
    drain,
    stop: () => (stopping ??= shutDown()),
  };
}
