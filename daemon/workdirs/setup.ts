import { relative } from "node:path";
import { UserError } from "../../core/errors.ts";
import type { Launch } from "../providers/provider.ts";
import { runCommand } from "../sandbox/run-command.ts";
import type { Environment } from "./environments.ts";
import { digest } from "./records.ts";
import { listInside, readInside } from "./safe-files.ts";

/** Folders that a build makes again, and so may be collected. */
export const ARTIFACTS: readonly string[] = ["node_modules", ".next", ".turbo"];

/** Where package managers install. Setup is due when one has gone, as after `git clean`. */
const INSTALLED = ["node_modules", ".venv", "venv", "vendor", "deps"];

const LOCKFILE = /(?:\.lockb?|-lock\.(?:json|yaml)|^npm-shrinkwrap\.json|^go\.sum|^requirements.*\.txt)$/;

interface Setup {
  command: string;
  /** By the agent. Otherwise a setup that failed is not repeated until something changes. */
  requested: boolean;
  /** The working directory, and a checkout at or below it. */
  cwd: string;
  folder: string;
  environment: Environment;
  launch: Launch;
  signal: AbortSignal;
}

/** Runs the project's `setup` in the sandbox, unless it has succeeded there and nothing that it depends on changed. */
export async function runSetup(setup: Setup): Promise<{ ran: boolean; output: string }> {
  const { command, folder, environment, launch, signal } = setup;
  const { setups } = environment.record;
  const before = fingerprint(setup);
  if (setups[folder] === before) return { ran: false, output: "" };
  if (!setup.requested && setups[folder] === `failed ${before}`) return { ran: false, output: "" };
  setups[folder] = "";
  const script = ["/bin/sh", "-c", 'cd "$0" && exec /bin/sh -c "$SETUP" 2>&1', folder];
  const { exitCode, stdout, stderr } = await runCommand(launch, script, { signal, env: { SETUP: command } });
  setups[folder] = `${exitCode === 0 ? "" : "failed "}${fingerprint(setup)}`;
  environment.save();
  if (exitCode !== 0)
    throw new UserError(`The project's \`setup\` failed (${exitCode}):\n${(stdout + stderr).slice(-4000)}`);
  return { ran: true, output: stdout };
}

function fingerprint({ command, cwd, folder }: Setup): string {
  const path = relative(cwd, folder) || ".";
  const names = listInside(cwd, path).sort();
  const lockfiles = names
    .filter((name) => LOCKFILE.test(name))
    .flatMap((name) => [name, readInside(cwd, `${path}/${name}`, { maxBytes: 2 ** 26 }) ?? ""]);
  return digest(command, String(INSTALLED.filter((name) => names.includes(name))), ...lockfiles);
}
