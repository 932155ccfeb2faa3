import type { Readable } from "node:stream";
import { execa } from "execa";
import { UserError } from "../../core/errors.ts";

export type Login = { username: string; password: string } | null;

interface GitOptions {
  input?: string | Readable;
  /** A login is lent for this one command, and shown to this URL's server alone. */
  remote?: { url: string; login: Login };
  signal?: AbortSignal;
  encoding?: "latin1";
}

/** Runs git in a cache, which only the daemon writes. Fails with git's own words. */
export type CacheGit = (args: string[], options?: GitOptions) => Promise<string>;

const TIME_LIMIT_MS = 60 * 60_000;

const SETTINGS = [
  // Checkouts borrow the cache's objects, so nothing may ever be pruned.
  ...["gc.pruneExpire=never", "gc.autoDetach=false", "maintenance.auto=false"],
  ...["core.hooksPath=/dev/null", "http.lowSpeedLimit=1", "http.lowSpeedTime=120"],
];

/** `printf` is built into the shell, so the login goes from the environment to git through no file or command line. */
const LEND = `!f() { test "$1" != get || printf 'username=%s\\npassword=%s\\n' "$CREWLINE_GIT_USER" "$CREWLINE_GIT_PASSWORD"; }; f`;

/** Set when the daemon was itself started by git; they would point it at another repository. */
const OTHER_REPOSITORY = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|(ALTERNATE_)?OBJECT_DIRECTOR\w+)$/;

export function cacheGit(folder: string, hostEnv: Record<string, string | undefined>, stop: AbortSignal): CacheGit {
  const env = Object.fromEntries(Object.entries(hostEnv).filter(([name]) => !OTHER_REPOSITORY.test(name)));
  return async (args, { input = "", remote, signal, encoding } = {}) => {
    const lent = remote && /^https?:/i.test(remote.url) && remote.login;
    // The empty helper drops the host's own, which would be asked to store the lent login.
    const lending = lent ? ["credential.helper=", `credential.${new URL(remote.url).origin}.helper=${LEND}`] : [];
    const result = await execa("git", [...[...SETTINGS, ...lending].flatMap((setting) => ["-c", setting]), ...args], {
      cwd: folder,
      env: {
        ...env,
        ...{ GIT_DIR: folder, GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" },
        ...(lent && { CREWLINE_GIT_USER: lent.username, CREWLINE_GIT_PASSWORD: lent.password }),
      },
      // Without a terminal, ssh fails where it would wait for an answer.
      ...{ input, extendEnv: false, detached: true, reject: false, timeout: TIME_LIMIT_MS },
      cancelSignal: signal ?? stop,
      encoding: "buffer",
      stripFinalNewline: !encoding,
    });
    if (result.code === "ENOENT") throw new UserError("git is not installed on this host. Install it.");
    if (result.failed)
      throw new UserError(
        Buffer.from(result.stderr).toString().trim().slice(-1500) || `git ${args[0]} did not finish.`,
      );
    return Buffer.from(result.stdout).toString(encoding);
  };
}
