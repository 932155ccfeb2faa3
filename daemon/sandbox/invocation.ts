import { existsSync } from "node:fs";
import type { SandboxConfig } from "../../core/config/sandbox.ts";
import { RunFailure } from "../providers/provider.ts";
import { findBubblewrap, ISOLATION } from "./bubblewrap.ts";
import { mountArguments, type View } from "./mounts.ts";
import { expandHome, realPathOf } from "./paths.ts";
import { argumentPaths, findProgram, type ProgramSearch, programPaths, searchPathFolders } from "./programs.ts";

export interface SandboxSpec {
  config: SandboxConfig;
  host: { home: string; path: string; emptyFile: string; mark: string };
  view: View;
  cwd: string;
  /** Includes the private `HOME` and `TMPDIR`. */
  env: Record<string, string> & { HOME: string; TMPDIR: string };
  /** The command as configured. Files that it names are made readable; those in a launch's arguments are not. */
  command?: string[];
}

/** How to start a command so that it ends up in its sandbox. */
export interface Invocation {
  file: string;
  args: string[];
  env: Record<string, string>;
  /** For bubblewrap, which reads them from descriptor 3, since anyone can see a command line. */
  hiddenArguments?: string[];
}

export async function invocationOf(
  spec: SandboxSpec,
  [name = "", ...args]: string[],
  env: Record<string, string>,
): Promise<Invocation> {
  const { config, host, cwd } = spec;
  const path = env.PATH ?? host.path;
  const program = findProgram(name, path, cwd);

  if (typeof config === "object" && "wrapper" in config) {
    const [wrapper = "", ...wrapperArgs] = config.wrapper;
    const view = viewFor(spec, program, path);
    return {
      file: findProgram(wrapper, host.path, "/") ?? missing(`The sandbox wrapper \`${wrapper}\``),
      // The wrapper runs outside, so it must not take its own settings from a home that the agent writes.
      args: [...wrapperArgs, "env", `HOME=${spec.env.HOME}`, `TMPDIR=${spec.env.TMPDIR}`, name, ...args],
      env: { ...env, HOME: host.home, TMPDIR: "/tmp", CREWLINE_SANDBOX: JSON.stringify(view) },
    };
  }

  if (!program) missing(`\`${name}\``);
  if (config === false) {
    return { file: program, args, env };
  }

  return {
    file: await findBubblewrap(host.path),
    args: ["--args", "3", "--", program, ...args],
    // Variables such as LD_PRELOAD must not act on bubblewrap itself.
    env: {},
    hiddenArguments: [
      ...ISOLATION,
      ...mountArguments(viewFor(spec, program, path), host.emptyFile),
      ...["--chdir", cwd],
      ...Object.entries(env).flatMap(([variable, value]) => ["--setenv", variable, value]),
    ],
  };
}

function viewFor({ view, config, host, command = [] }: SandboxSpec, program: string | undefined, path: string): View {
  const extra = typeof config === "object" && "read" in config ? config : { read: [], write: [] };
  const configured = (paths: string[]): string[] => paths.map((given) => existing(expandHome(given, host.home)));
  const write = [...view.write, ...configured(extra.write)];
  const search: ProgramSearch = {
    path,
    offLimits: [...view.private, ...view.secret].flatMap((kept) => realPathOf(kept) ?? []),
    writable: write.flatMap((folder) => realPathOf(folder) ?? []),
  };
  const read = [
    ...view.read,
    ...configured(extra.read),
    ...searchPathFolders(search),
    ...[process.execPath, program].flatMap((file) => (file ? programPaths(file, search) : [])),
    ...argumentPaths(command.slice(1), search),
  ];
  return { ...view, read, write };
}

function existing(path: string): string {
  if (existsSync(path)) return path;
  const message = `The agent's \`sandbox\` lists ${path}, which is not on this host. Create it, or take it off the list.`;
  throw new RunFailure({ kind: "missing", message });
}

function missing(what: string): never {
  const message = `${what} was not found on this host, or is not executable. Install it, or give its full path.`;
  throw new RunFailure({ kind: "missing", message });
}
