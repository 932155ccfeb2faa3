import { join } from "node:path";
import { execa } from "execa";
import { PACKAGE_ROOT } from "../../core/package.ts";
import { RunFailure } from "../providers/provider.ts";
import { findProgram } from "./programs.ts";

/** The network is shared: an agent must reach its model. */
export const ISOLATION: readonly string[] = [
  ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
  ...["--die-with-parent", "--new-session"],
];

const OPT_OUT = "or set `sandbox: false` on the agent to run it with all of this user's access.";

const working = new Map<string, Promise<string>>();

/** The path of a bubblewrap that works here. Only success is remembered, so a fix needs no restart. */
export function findBubblewrap(path: string): Promise<string> {
  let found = working.get(path);
  if (!found) {
    found = tryBubblewrap(path);
    working.set(path, found);
    found.catch(() => working.delete(path));
  }
  return found;
}

/** Why agents cannot be sandboxed on this host, with the fix. */
export function sandboxProblem(path: string = process.env.PATH ?? ""): Promise<string | undefined> {
  return findBubblewrap(path).then(
    () => undefined,
    (error: Error) => error.message,
  );
}

async function tryBubblewrap(path: string): Promise<string> {
  const program = findProgram("bwrap", path, "/");
  if (!program) {
    const fix =
      process.platform === "linux"
        ? "Install it (`sudo apt install bubblewrap`)"
        : "It needs Linux: set `sandbox.wrapper` (see docs/sandbox.md)";
    throw refusal(`Agents run in a sandbox, and this host has no bubblewrap. ${fix}, ${OPT_OUT}`);
  }
  const trial = [...ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"];
  const { failed, stderr } = await execa(program, trial, { reject: false, extendEnv: false, stdin: "ignore" });
  if (failed) throw refusal(`Bubblewrap cannot make a sandbox on this host (${stderr}). ${fixFor(stderr)}, ${OPT_OUT}`);
  return program;
}

function fixFor(complaint: string): string {
  if (!/setting up uid map: Permission denied/.test(complaint)) {
    return "Allow user namespaces for this user or container (see docs/sandbox.md)";
  }
  const profile = join(PACKAGE_ROOT, "deploy/bwrap.apparmor");
  return (
    "AppArmor blocks it, as on Ubuntu 24.04. Run " +
    `\`sudo cp ${profile} /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap\``
  );
}

function refusal(message: string): RunFailure {
  return new RunFailure({ kind: "missing", message });
}
