import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import type { ClaimedAgent, ClaimedProject } from "../../core/protocol/claim.ts";
import { checkOut } from "../repos/checkout.ts";
import { checkoutFolder } from "../repos/checkout-folder.ts";
import { checkoutGit } from "../repos/checkout-git.ts";
import { FRESH_MS, openRepoCaches } from "../repos/repo-caches.ts";
import { hasRulesInBrief } from "../repos/run-repos.ts";
import { hostView } from "../sandbox/host-view.ts";
import { endTree, MARK_VARIABLE } from "../sandbox/process-tree.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { collectGarbage } from "./collect-garbage.ts";
import { type Environment, openEnvironments } from "./environments.ts";
import type { BotCall, HostSettings, WorkHost } from "./host.ts";
import { leaveAllDirectories } from "./local-visits.ts";
import { digest } from "./records.ts";
import { type SandboxRequest, sandboxFor } from "./run-sandbox.ts";
import { openServices } from "./services.ts";
import { openTrash } from "./trash.ts";
import { beginWork, gitIdentity, type Work, type WorkRequest } from "./work.ts";

const FIRST_COLLECTION_MS = 60_000;
const COLLECTION_MS = 3_600_000;

/** Everything that one workspace's runs stand on. */
export interface Workdirs {
  /** The environment with this id, or a new one if it is gone. */
  acquire(id?: string): Environment;
  /** Readies a spare environment. `env` is what `begin` will give, but for services. */
  prepare(spare: Spare): Promise<{ env: Record<string, string> }>;
  begin(request: WorkRequest): Promise<Work>;
  sandbox(request: SandboxRequest): Sandbox;
  /** The first repository's `CLAUDE.md` or `AGENTS.md`, from its default branch as `begin` or `prepare` fetched it. */
  agentRules(project?: ClaimedProject): Promise<string | undefined>;
  /** Collects garbage now. Never rejects. */
  collect(now?: number): Promise<void>;
  stop(): Promise<void>;
}

interface Spare {
  environment: Environment;
  agent: Pick<ClaimedAgent, "name" | "sandbox" | "command">;
  project?: ClaimedProject;
}

interface Options {
  settings: HostSettings;
  /** Holds this workspace's environments and caches. The caller has made sure that no other daemon uses it. */
  directory: string;
  call: BotCall;
  log: Logger;
}

/** Undoes what a crash left behind, then keeps caches fresh and collects garbage until `stop`. */
export async function openWorkdirs(options: Options): Promise<Workdirs> {
  const host = openHost(options);
  const { log } = host;
  await endTree({ mark: `${host.mark}/` });
  await leaveAllDirectories(host);

  const stopping = new AbortController();
  const oneAtATime = pLimit(1);
  const collect = (now = Date.now()): Promise<void> =>
    oneAtATime(async () => {
      await host.services.settle();
      await collectGarbage(host, now, stopping.signal);
      await host.trash.empty();
    }).catch((error) => log.warn({ err: error }, "garbage collection failed"));
  oneAtATime(host.services.settle).catch((error) => log.error({ err: error }, "services could not be stopped"));
  const timers = [setTimeout(collect, FIRST_COLLECTION_MS).unref(), setInterval(collect, COLLECTION_MS).unref()];

  return {
    acquire: host.environments.acquire,
    prepare: (spare) => prepareSpare(host, spare, stopping.signal),
    begin: (request) => beginWork(host, request),
    sandbox: (request) => sandboxFor(host, request),
    agentRules: (project) => agentRules(host, project),
    collect,
    async stop() {
      for (const timer of timers) clearTimeout(timer);
      stopping.abort();
      host.caches.stop();
      await oneAtATime(() => endTree({ mark: `${host.mark}/` }));
    },
  };
}

function openHost({ settings, directory: given, call, log }: Options): WorkHost {
  mkdirSync(given, { recursive: true, mode: 0o700 });
  const directory = realpathSync(given);
  writeFileSync(join(directory, "empty"), "");
  const userHome = settings.env.HOME ?? homedir();
  const mark = digest(directory);
  const trash = openTrash(join(directory, "trash"), log);
  const gitEnv = { ...settings.env, [MARK_VARIABLE]: `${mark}/cache` };
  const withoutSecrets = Object.entries(settings.env).filter(
    ([name, value = ""]) => !/^(?:CREWLINE_)?DATABASE_URL$/.test(name) && !settings.secrets.includes(value),
  );
  const configFolder = dirname(settings.configPath);
  return {
    ...{ settings, directory, userHome, mark, trash, call, log },
    view: hostView(userHome, settings.env),
    environments: openEnvironments(join(directory, "environments"), trash),
    caches: openRepoCaches({ directory: join(directory, "repos"), env: gitEnv, call, trash, log }),
    services: openServices({
      directory: join(directory, "services"),
      cwd: existsSync(configFolder) ? configFolder : directory,
      env: Object.fromEntries(withoutSecrets),
      log,
    }),
  };
}

async function prepareSpare(host: WorkHost, spare: Spare, signal: AbortSignal): ReturnType<Workdirs["prepare"]> {
  const { environment, agent, project } = spare;
  const [url] = project?.repos ?? [];
  if (project && url && !project.directory) {
    const cache = await host.caches.open(url);
    await cache.freshen(FRESH_MS);
    const git = checkoutGit(sandboxFor(host, { environment, agent, project, env: {} }).launch, signal);
    await checkOut({ environment, git, cache, folder: checkoutFolder(project.repos, url), base: project.base });
  }
  return { env: gitIdentity(agent.name, project) };
}

async function agentRules({ caches, log }: WorkHost, project?: ClaimedProject): Promise<string | undefined> {
  const [url] = project?.repos ?? [];
  if (!url || !hasRulesInBrief(project)) return undefined;
  try {
    const cache = await caches.open(url);
    const rules = await cache.readFile(["CLAUDE.md", "AGENTS.md"]);
    // Claude Code's import of the other file would point at nothing from the brief.
    const imported = /^@(?:\.\/)?AGENTS\.md[ \t]*$/m;
    const other = rules && imported.test(rules) && (await cache.readFile(["AGENTS.md"]));
    return other ? rules.replace(imported, () => other) : rules;
  } catch (error) {
    log.warn(messageOf(error));
    return undefined;
  }
}
