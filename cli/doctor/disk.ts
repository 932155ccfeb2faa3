import { accessSync, constants, existsSync, statfsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { HostSettings } from "../../daemon/host/host-settings.ts";
import { findShortage, MB } from "../../daemon/host/shortage.ts";
import { keptEnvironments } from "../../daemon/workdirs/environments.ts";
import { namesIn } from "../../daemon/workdirs/records.ts";
import { type Finding, failed, ok, warning } from "./finding.ts";

export function checkDisk(home: string, host: HostSettings): Finding[] {
  const folder = nearestExisting(home);
  try {
    accessSync(folder, constants.W_OK | constants.X_OK);
  } catch {
    return [failed(`This user cannot write ${folder}. Set CREWLINE_HOME to a folder that it can.`)];
  }
  const { bavail, bsize } = statfsSync(folder);
  const free = `${((bavail * bsize) / MB / 1024).toFixed(1)} GiB is free for ${home}`;
  const room =
    findShortage(host, folder) === "disk"
      ? failed(`Only ${free}, and no run starts below ${host.min_free_disk_mb} MiB. Free some, or move CREWLINE_HOME.`)
      : ok(`${free}.`);
  const workspaces = join(home, "daemon", "workspaces");
  const kept = namesIn(workspaces).flatMap((name) => keptEnvironments(join(workspaces, name)));
  return [
    room,
    ...kept.map(({ workdir, reason }) =>
      warning(`${workdir} is kept past its time: ${reason}. Save what you want, then delete the folder above it.`),
    ),
  ];
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}
