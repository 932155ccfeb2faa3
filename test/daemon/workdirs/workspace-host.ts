import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { agentSchema } from "../../../core/config/agent.ts";
import { projectSchema } from "../../../core/config/project.ts";
import type { Claim } from "../../../core/protocol/claim.ts";
import { sandboxProblem } from "../../../daemon/sandbox/bubblewrap.ts";
import { runCommand } from "../../../daemon/sandbox/run-command.ts";
import { openWorkdirs } from "../../../daemon/workdirs/open-workdirs.ts";
import { startGitRemote } from "../../support/git-remote.ts";
import { scratchFolder } from "./scratch.ts";

export const hasBubblewrap = (await sandboxProblem()) === undefined;

export interface RunOptions {
  project?: object;
  agent?: object;
  name?: string;
  environment?: string;
  claim?: Partial<Claim>;
  pull?: Claim["thread"]["pull"];
  signal?: AbortSignal;
  onWaiting?: () => void;
  onUncovered?: (error: Error) => void;
}

/** One workspace's workdirs in a scratch folder, sandboxed where that can be, with a stand-in for the bot's answers. */
export async function startHost(files: Record<string, string> = {}, env: Record<string, string> = {}) {
  const root = scratchFolder({ "user/.profile": "", "config/crewline.yaml": "", ...files });
  const settings = {
    home: join(root, "user/.crewline"),
    configPath: join(root, "config/crewline.yaml"),
    envPath: join(root, "config/.env"),
    env: { PATH: process.env.PATH, HOME: join(root, "user"), ...env },
    secrets: ["platform-token"],
  };
  const calls: { name: string; params: any }[] = [];
  const bot: Record<string, (params: any) => unknown> = {};
  const call = async (name: string, params: unknown): Promise<any> => {
    calls.push({ name, params });
    return bot[name]?.(params) ?? null;
  };
  const directory = join(settings.home, "workspace");
  const open = () =>
    openWorkdirs({ settings, directory, call, log: pino({ level: process.env.TEST_LOG ?? "silent" }) });
  const host = {
    ...{ root, settings, directory, calls, bot, workdirs: await open() },
    /** Opens the same folder again without ending anything, as after a crash. */
    async reopen() {
      const crashed = host.workdirs;
      onTestFinished(() => crashed.stop());
      host.workdirs = await open();
    },
    async begin(options: RunOptions = {}) {
      const { workdirs } = host;
      const claim = claimFor(options);
      const { agent, project } = claim;
      const environment = workdirs.acquire(options.environment);
      const { signal = new AbortController().signal, onWaiting = () => {}, onUncovered = () => {} } = options;
      const work = await workdirs.begin({ claim, environment, env: {}, signal, onWaiting, onUncovered });
      const scope = { environment, agent, project, fork: options.pull?.fork, leader: claim.role === "leader" };
      const sandbox = workdirs.sandbox({ ...scope, cwd: work.cwd, env: work.env });
      const path = work.checkouts[0]?.path ?? work.cwd;
      let ended = false;
      const end = async () => {
        if (ended) return;
        ended = true;
        await sandbox.close();
        await work.end();
        environment.release();
      };
      onTestFinished(end);
      /** Runs a script as the agent, in the first checkout. */
      const sh = async (script: string) => {
        const result = await runCommand(sandbox.launch, ["sh", "-ec", `cd "$0"; ${script}`, path], { signal });
        if (result.exitCode !== 0) throw new Error(`${script}: ${result.stderr}`);
        return result.stdout;
      };
      const commit = (file: string) => sh(`echo ${file} > ${file}; git add -A; git commit -qm "Add ${file}"`);
      return { claim, environment, id: environment.id, work, sandbox, path, sh, commit, end };
    },
  };
  onTestFinished(() => host.workdirs.stop());
  return host;
}

export async function startHostWithRemote(options?: Parameters<typeof startGitRemote>[0]) {
  const [host, remote] = await Promise.all([startHost(), startGitRemote(options)]);
  onTestFinished(remote.stop);
  return { host, remote, project: { repos: [remote.url] } };
}

export function claimFor({ project, agent, name = "coder", claim, pull }: RunOptions): Claim {
  return {
    run: randomUUID(),
    role: "worker",
    queueKey: "github:acme/shop#12",
    agent: { ...agentSchema.parse({ provider: "command", sandbox: hasBubblewrap, ...agent }), name },
    project: project && { ...projectSchema.parse(project), name: "shop" },
    thread: { ref: "github:acme/shop#12", title: "A thread", body: "Its body", pull },
    branches: [],
    ...claim,
  } as Claim;
}

/** The command lines of live processes that hold this text. */
export function commandLinesWith(text: string) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const line = readFileSync(`/proc/${pid}/cmdline`, "utf8");
      return /^\d+$/.test(pid) && line.includes(text) ? line : [];
    } catch {
      return [];
    }
  });
}
