import { accessSync, constants, existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { UserError } from "../../core/errors.ts";
import { ancestorsOf, isWithin, realPathOf } from "../sandbox/paths.ts";
import { statInside } from "./safe-files.ts";
import { unlessAborted } from "./unless-aborted.ts";

/** Refused with all that is below them. */
const SYSTEM = "/bin /boot /dev /etc /lib /lib32 /lib64 /proc /run /sbin /sys /usr /System /Library /private/etc";
/** Refused themselves, but projects may lie below them. */
const SHARED =
  "/home /Users /root /media /mnt /opt /srv /tmp /var /private /var/lib /var/log /var/tmp /var/cache /private/tmp /private/var";
const HOMES = ["/home", "/Users"];

/** Gives the real path of a project's `directory`, if agents may work there. */
export function checkDirectory(directory: string, host: { userHome?: string; crewlineHome: string }): string {
  const refuse = (problem: string): never => {
    throw new UserError(
      `The project's directory ${directory} ${problem}. Set \`directory\` to the project's own folder.`,
    );
  };
  if (!isAbsolute(directory)) refuse("is not an absolute path");
  const real = realPathOf(directory) ?? refuse("does not exist on this host");
  if (!statSync(real).isDirectory()) refuse("is not a directory");
  const [userHome = "/", crewlineHome = "/"] = [host.userHome ?? homedir(), host.crewlineHome].map(
    (home) => realPathOf(home) ?? home,
  );
  for (const path of [resolve(directory), real]) {
    if (isWithin(userHome, path) || HOMES.includes(dirname(path))) refuse("is a root or home directory");
    const inSystem = SYSTEM.split(" ").some((system) => isWithin(path, system)) && !path.startsWith("/usr/src/");
    if (inSystem || SHARED.split(" ").includes(path)) refuse("is a system directory");
    if (isWithin(path, crewlineHome) || isWithin(crewlineHome, path)) refuse("overlaps Crewline's own home");
  }
  try {
    accessSync(real, constants.W_OK | constants.X_OK);
  } catch {
    refuse("is not writable by the daemon's user");
  }
  return real;
}

/** The top of the git working tree that a directory is in, if any. */
export function workingTreeOf(directory: string): string | undefined {
  return [directory, ...ancestorsOf(directory)].find((folder) => existsSync(join(folder, ".git")));
}

/** As in one package of a monorepo, a submodule or a linked worktree. A sandbox does not show that repository. */
export function hasGitOutside(directory: string): boolean {
  return workingTreeOf(directory) !== undefined && !statInside(directory, ".git")?.isDirectory();
}

/** Holders and waiters of every workspace, in order of arrival. */
const line = new Set<{ path: string; released: Promise<void> }>();

/** Waits for earlier runs in this directory, or in one above or below it. Gives the lock's release. */
export async function lockDirectory(path: string, signal: AbortSignal, onWaiting: () => void): Promise<() => void> {
  const ahead = [...line].filter((other) => isWithin(path, other.path) || isWithin(other.path, path));
  let release = (): void => {};
  const released = new Promise<void>((resolve) => {
    release = () => {
      line.delete(place);
      resolve();
    };
  });
  const place = { path, released };
  line.add(place);
  try {
    if (ahead.length > 0) onWaiting();
    await unlessAborted(Promise.all(ahead.map((other) => other.released)), signal);
  } catch (error) {
    release();
    throw error;
  }
  return release;
}
