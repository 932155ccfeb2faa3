import { isDeepStrictEqual } from "node:util";
import { UserError } from "../../core/errors.ts";
import type { Claim, ClaimedProject } from "../../core/protocol/claim.ts";
import { checkoutGit } from "../repos/checkout-git.ts";
import { type RunRepos, type RunRoute, runRepos } from "../repos/run-repos.ts";
import { isWithin } from "../sandbox/paths.ts";
import type { Environment } from "./environments.ts";
import type { WorkHost } from "./host.ts";
import type { Injector } from "./injector.ts";
import { hasGitOutside, lockDirectory } from "./local-directory.ts";
import { enterDirectory } from "./local-visits.ts";
import { watchOwnFiles } from "./own-files.ts";
import { localDirectoryOf, sandboxFor } from "./run-sandbox.ts";
import { runSetup } from "./setup.ts";

export interface WorkRequest {
  claim: Claim;
  environment: Environment;
  /** The child's variables. The project's `setup` gets them too. */
  env: Record<string, string>;
  /** Stops the preparation. */
  signal: AbortSignal;
  /** Called if the run must wait for a local directory. */
  onWaiting(): void;
  /** Called if the sandbox no longer covers Crewline's own files in a local directory. The run must end. */
  onUncovered(error: UserError): void;
}

/** What one run stands on, from its start until `end`. */
export interface Work extends Pick<RunRepos, "checkout" | "push" | "openPull"> {
  cwd: string;
  files: Injector;
  /** To add to the child's variables. */
  env: Record<string, string>;
  /** False where a process must not outlive this run: it has the run's services, or sits in a local directory. */
  keepsProcess: boolean;
  /** A local directory has no `branch`: it is on whichever its owner left it. */
  checkouts: { repo: string; path: string; branch?: string }[];
  /** What went wrong in the preparation without stopping the run. */
  warnings: string[];
  /** For the prompt: the warnings, and what else the agent would not expect. */
  notes: string[];
  /** Call it once the brief is among `files`. */
  injected(): Promise<void>;
  setup: RunRoute<"POST /run/repo/setup">;
  /** Never rejects. Call it once the agent's processes have ended. */
  end(): Promise<void>;
}

export async function beginWork(host: WorkHost, request: WorkRequest): Promise<Work> {
  const ended = new AbortController();
  const endings: (() => unknown)[] = [];
  const end = async (): Promise<void> => {
    ended.abort(new UserError("The run has ended."));
    for (const ending of endings.splice(0).reverse()) {
      try {
        await ending();
      } catch (error) {
        host.log.error(
          { err: error, run: request.claim.run, thread: request.claim.thread.ref },
          "could not clean up after a run",
        );
      }
    }
  };
  const abort = (): void => ended.abort(request.signal.reason);
  request.signal.throwIfAborted();
  request.signal.addEventListener("abort", abort);
  try {
    return { ...(await prepare(host, request, ended.signal, (ending) => endings.push(ending))), end };
  } catch (error) {
    await end();
    throw error;
  } finally {
    request.signal.removeEventListener("abort", abort);
  }
}

export function gitIdentity(agent: string, project?: ClaimedProject): Record<string, string> {
  const { name, email } = project?.commit_identity ?? {
    name: `${agent} (Crewline)`,
    email: `${agent}@crewline.invalid`,
  };
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

async function prepare(
  host: WorkHost,
  { claim, environment, env: childEnv, onWaiting, onUncovered }: WorkRequest,
  signal: AbortSignal,
  atEnd: (ending: () => unknown) => void,
): Promise<Omit<Work, "end">> {
  const { agent, project } = claim;
  const scope = { environment, agent, project, fork: claim.thread.pull?.fork, leader: claim.role === "leader" };
  const local = localDirectoryOf(host, scope);
  if (environment.record.spare || !isDeepStrictEqual(environment.record.sandbox, agent.sandbox)) {
    Object.assign(environment.record, { spare: false, sandbox: agent.sandbox });
    environment.save();
  }

  let { workdir: cwd, files } = environment;
  let injected = async (): Promise<void> => {};
  if (local?.use === "in_place") {
    atEnd(await lockDirectory(local.path, signal, onWaiting));
    const visit = await enterDirectory(host, local.path, environment);
    atEnd(visit.leave);
    cwd = local.path;
    ({ files, injected } = visit);
  }
  if (local && agent.sandbox !== false) atEnd(watchOwnFiles(host.settings, local, onUncovered));

  const env = gitIdentity(agent.name, project);
  const services = scope.fork ? undefined : project?.services;
  if (services) {
    const { variables, stop } = await host.services.start(services, signal);
    atEnd(stop);
    Object.assign(env, variables);
  }

  const sandbox = sandboxFor(host, { ...scope, cwd, env: { ...childEnv, ...env } });
  atEnd(sandbox.close);
  const { launch } = sandbox;
  const repos = runRepos(host, { claim, environment, local, git: checkoutGit(launch, signal), signal });
  const { notes, warnings } = await repos.start();
  if (local?.use === "look") notes.push(`The project's files are in ${local.path}. As the leader, only read them.`);
  if (local?.use === "in_place" && agent.sandbox !== false && hasGitOutside(local.path)) {
    notes.push(
      `Git does not work in ${local.path}: its repository is kept outside that folder. Leave your changes uncommitted.`,
    );
  }

  const setUp = async (at: string, requested: boolean): ReturnType<Work["setup"]> => {
    if (!project?.setup) throw new UserError("This project has no `setup` command. Install what you need yourself.");
    const folder = project.repos.length > 0 || local ? repos.at(at).path : cwd;
    const root = isWithin(folder, environment.workdir) ? environment.workdir : folder;
    return runSetup({ command: project.setup, requested, cwd: root, folder, environment, launch, signal });
  };
  const folders = project?.repos.length || local ? repos.list().map(({ path }) => path) : [cwd];
  const setsUp = project?.setup && local?.use !== "look";
  for (const folder of folders.filter((path) => setsUp && path in environment.record.setups)) {
    await setUp(folder, false).catch((error) => {
      if (!(error instanceof UserError)) throw error;
      warnings.push(error.message);
    });
  }
  signal.throwIfAborted();

  return {
    ...{ cwd, files, env, warnings, injected, checkout: repos.checkout, push: repos.push, openPull: repos.openPull },
    setup: (given) => setUp(given.cwd, true),
    keepsProcess: !services && !local,
    checkouts: repos
      .list()
      .map(({ repo, path, branch, directory }) => ({ repo, path, ...(path !== directory && { branch }) })),
    notes: [...warnings, ...notes],
  };
}
