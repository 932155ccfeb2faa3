import { randomUUID } from "node:crypto";
import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import type { SandboxConfig } from "../../core/config/sandbox.ts";
import type { Config } from "../../core/config/schema.ts";
import type { Environment } from "../../core/environment.ts";
import { UserError } from "../../core/errors.ts";
import { hostView } from "../../daemon/sandbox/host-view.ts";
import { runCommand } from "../../daemon/sandbox/run-command.ts";
import { createSandbox } from "../../daemon/sandbox/sandbox.ts";
import { attempt, type Finding, ok, skipped } from "./finding.ts";

const TIMEOUT_MS = 60_000;

/** Starts Node, which `crewline` needs, in each kind of sandbox that the agents ask for. */
export async function checkSandboxes(environment: Environment, agents?: Config["agents"]): Promise<Finding[]> {
  const kinds = new Map<string, { config: SandboxConfig; names: string[] }>();
  for (const [name, { sandbox }] of Object.entries(agents ?? { agents: { sandbox: true } })) {
    const key = JSON.stringify(sandbox);
    kinds.set(key, { config: sandbox, names: [...(kinds.get(key)?.names ?? []), name] });
  }
  const checks = [...kinds.values()].map(({ config, names }) => {
    const who = names.join(", ");
    if (config === false) return [skipped(`It is turned off for ${who}.`)];
    return attempt(() => launch(environment, config).then(() => [ok(`It starts for ${who}.`)]), `For ${who}`);
  });
  return (await Promise.all(checks)).flat();
}

async function launch({ env, home, envPath }: Environment, config: SandboxConfig): Promise<void> {
  const root = await realpath(await mkdtemp(join(tmpdir(), "crewline-doctor-")));
  const [cwd, emptyFile] = [join(root, "workdir"), join(root, "empty")];
  const [userHome, path] = [env.HOME ?? homedir(), env.PATH ?? ""];
  const { read, secret } = hostView(userHome, env);
  const sandbox = createSandbox({
    config,
    host: { home: userHome, path, emptyFile, mark: randomUUID() },
    view: { private: [userHome], read, write: [cwd], guarded: [], secret: [...secret, home, envPath] },
    cwd,
    env: { PATH: path, HOME: cwd, TMPDIR: cwd },
  });
  try {
    await Promise.all([mkdir(cwd), writeFile(emptyFile, "")]);
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const { stdout, stderr } = await runCommand(sandbox.launch, [process.execPath, "--version"], { signal });
    if (!stdout.includes(process.version))
      throw new UserError(`Node did not start in it (${stderr.trim() || "it said nothing"}). See docs/sandbox.md.`);
  } finally {
    await sandbox.close();
    await rm(root, { recursive: true, force: true });
  }
}
