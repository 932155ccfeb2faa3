import { constants, mkdirSync, statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { usesBubblewrap } from "../../core/config/sandbox.ts";
import { UserError } from "../../core/errors.ts";
import type { ClaimedAgent, ClaimedProject } from "../../core/protocol/claim.ts";
import { entriesOutside } from "../repos/worktree.ts";
import type { View } from "../sandbox/mounts.ts";
import { ancestorsOf, isWithin, realPathOf } from "../sandbox/paths.ts";
import { createSandbox, type Sandbox } from "../sandbox/sandbox.ts";
import type { Environment } from "./environments.ts";
import type { WorkHost } from "./host.ts";
import { checkDirectory } from "./local-directory.ts";
import { digest, readRecord, writeRecord } from "./records.ts";
import { linkInside, listInside, makeFolderInside, readLinkInside, removeInside, statInside } from "./safe-files.ts";

export interface SandboxRequest {
  environment: Environment;
  agent: Pick<ClaimedAgent, "sandbox" | "command">;
  project?: ClaimedProject;
  /** The run is on a fork's pull request. */
  fork?: boolean;
  leader?: boolean;
  /** Unset: the project's. */
  local?: LocalDirectory;
  cwd?: string;
  env: Record<string, string>;
  read?: string[];
}

export interface LocalDirectory {
  path: string;
  /** A leader only looks, so it needs no lock. */
  use: "in_place" | "worktree" | "look";
}

/** A fork's code is a stranger's, so it never comes near the directory. */
export function localDirectoryOf(
  host: WorkHost,
  { project, fork, leader }: Pick<SandboxRequest, "project" | "fork" | "leader">,
): LocalDirectory | undefined {
  if (!project?.directory || fork) return undefined;
  const path = checkDirectory(project.directory, { userHome: host.userHome, crewlineHome: host.settings.home });
  refuseLinkOutOfAnother(host, project.directory, path);
  return { path, use: leader ? "look" : project.worktree ? "worktree" : "in_place" };
}

/** Decides what an agent of a project sees. */
export function sandboxFor(host: WorkHost, request: SandboxRequest): Sandbox {
  const { environment, agent, project, fork } = request;
  const { home, envPath, configPath } = host.settings;
  const view: View = {
    private: [host.userHome],
    read: [...host.view.read, ...(request.read ?? []), ...(project?.repos ?? []).map(host.caches.folderOf)],
    write: [environment.workdir, environment.home, environment.output, environment.tmp],
    guarded: [],
    secret: [...host.view.secret, home, host.directory, envPath],
  };
  if (project) view.write.push(...linkCaches(host, environment, project, !fork));

  const local = request.local ?? localDirectoryOf(host, request);
  if (local && local.use !== "look") refuseOtherUsersDirectory(local.path, agent.sandbox);
  if (local) showDirectory(view, local, environment.workdir);
  // Hiding part of the project's own directory would look to git as if its files were deleted.
  if (local && isWithin(realPathOf(dirname(configPath)) ?? "/", local.path)) {
    view.guarded.push(configPath);
  } else {
    view.private.push(dirname(configPath));
    view.secret.push(configPath);
  }

  const path = host.settings.env.PATH ?? "";
  return createSandbox({
    config: agent.sandbox,
    host: { home: host.userHome, path, mark: host.mark, emptyFile: join(host.directory, "empty") },
    view,
    cwd: request.cwd ?? environment.workdir,
    env: { PATH: path, ...host.view.env, ...request.env, HOME: environment.home, TMPDIR: environment.tmp },
    command: agent.command,
  });
}

/** One project's directory may lie in another's, where an agent could swap it for a link to anywhere. */
function refuseLinkOutOfAnother(host: WorkHost, configured: string, real: string): void {
  const record = join(host.directory, "local-directories.json");
  const known = readRecord(record, z.array(z.string())) ?? [];
  const above = ancestorsOf(configured).map(realPathOf);
  const left = known.find((other) => above.includes(other) && !isWithin(real, other));
  if (left) {
    throw new UserError(
      `The project's directory ${configured} links out of ${left}, where agents can write. If ${real} is meant, name it.`,
    );
  }
  if (!known.includes(real)) writeRecord(record, [...known, real]);
}

/** Each cache is a link in the private home to a folder that the project's runs share. */
function linkCaches(host: WorkHost, environment: Environment, project: ClaimedProject, shared: boolean): string[] {
  const root = join(host.directory, "caches");
  // A folder inside another cache is shared with it.
  const isInner = (path: string): boolean => project.caches.some((other) => path.startsWith(`${other}/`));
  const paths = shared ? project.caches.filter((path) => !isInner(path)) : [];
  for (const path of environment.record.caches.filter((linked) => !paths.includes(linked))) {
    if (readLinkInside(environment.home, path)) removeInside(environment.home, path);
  }
  environment.record.caches = paths;
  return paths.map((path) => {
    const folder = join(root, digest(project.name, path));
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    utimesSync(folder, new Date(), new Date());
    linkInside(environment.home, path, folder);
    return folder;
  });
}

/** In bubblewrap, root has no power over other users' files. */
function refuseOtherUsersDirectory(path: string, sandbox: ClaimedAgent["sandbox"]): void {
  const { uid, mode } = statSync(path);
  if (!usesBubblewrap(sandbox) || process.getuid?.() !== 0 || uid === 0 || mode & constants.S_IWOTH) return;
  throw new UserError(`A sandboxed agent cannot write ${path}, which is another user's. Run the daemon as that user.`);
}

function showDirectory(view: View, { path, use }: LocalDirectory, workdir: string): void {
  view[use === "in_place" ? "write" : "read"].push(path);
  if (use === "look") return;
  // The user's own git will run these hooks and obey this configuration.
  const git = statInside(path, ".git");
  if (git?.isFile()) view.guarded.push(join(path, ".git"));
  if (!git?.isDirectory()) return;
  if (!listInside(path, ".git").includes("hooks")) makeFolderInside(path, ".git/hooks");
  view.write.push(join(path, ".git"));
  view.guarded.push(join(path, ".git/hooks"), join(path, ".git/config"));
  // Worktrees that are out of sight look deleted, and `git worktree prune` would break them.
  view.guarded.push(...entriesOutside(path, [path, workdir]));
}
